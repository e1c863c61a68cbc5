/* With no argument: what any program started from this shell would get. */
#include "doctor/facts/simulation.h"
#include "doctor/input/input.h"

void input_environment(struct facts *facts)
{
    static const enum variable prefixes[] = {VARIABLE_VIRTUAL_ENV, VARIABLE_CONDA_PREFIX};
    simulate_names(facts, facts_visible_names(facts));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *prefix = variables_dir(&facts->environment->variables, prefixes[i]);
        if (prefix && path_is_dir(prefix))
            input_directory(facts, prefix);
    }
    facts_cover(facts, "the libraries that any program gets in this environment");
    facts->is_of_any_program = true;
    input_nvcc(facts, (struct list){0}, NULL);
}
