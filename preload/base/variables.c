#include "base/variables.h"

#include "base/handover.h"

#define VARIABLE_ROW(name, role, detail) {#name, detail, role},
const struct variable_row variable_rows[VARIABLE_COUNT] = {VARIABLE_ROWS(VARIABLE_ROW)};

void variables_read(struct variables *variables, char *const *environment)
{
    bool defined[VARIABLE_COUNT] = {0};
    *variables = (struct variables){0};
    for (; *environment; environment++) {
        bool lent = handover_is_lent(*environment);
        const char *entry = *environment + lent;
        for (enum variable i = 0; i < VARIABLE_COUNT; i++) {
            const struct variable_row *row = &variable_rows[i];
            const char *rest = *entry == *row->name ? str_after(entry, row->name) : NULL;
            if (!rest || *rest != '=' || (defined[i] && row->role != ROLE_LOADER))
                continue;
            defined[i] = !lent;
            variables->value[i] = rest[1] ? rest + 1 : NULL;
        }
    }
}

const char *variables_dir(const struct variables *variables, enum variable variable)
{
    const char *value = variables->value[variable];
    return value && *value == '/' ? value : NULL;
}

const char *variables_first(const struct variables *variables, enum variable_role role)
{
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (variable_rows[i].role == role && variables->value[i])
            return variables->value[i];
    return NULL;
}

const char *variables_rank(const struct variables *variables)
{
    /* torchrun sets both, for workers that all inherit the rank of the task that it runs in. */
    if (variables->value[VARIABLE_LOCAL_RANK] && variables->value[VARIABLE_RANK])
        return variables->value[VARIABLE_RANK];
    return variables_first(variables, ROLE_RANK);
}
