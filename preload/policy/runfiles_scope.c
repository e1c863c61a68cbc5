#include "policy/runfiles_scope.h"

#include "places/runfiles.h"
#include "policy/selection.h"

/* Bazel's trees are links, so a file may be a runfile though it was found by another path. */
static bool holds(const struct place_query *query, const struct runfiles *runfiles,
                  const struct elf_file *file)
{
    if (runfiles->dir && path_is_under(file->path, runfiles->dir) && !strstr(file->path, "/../"))
        return true;
    for (enum runfiles_pass pass = 0; pass < RUNFILES_PASSES; pass++)
        LIST_EACH_OF (const char, path, runfiles_libraries(query, runfiles, pass)) {
            struct libname name = catalogue_name(path);
            if (catalogue_related(&query->wanted, &name) &&
                elf_same_file(machine_file(query->process->machine, path), file))
                return true;
        }
    return false;
}

bool runfiles_scope_excludes(struct resolver *resolver, const struct request *request,
                             const struct elf_file *file)
{
    if (!request->wanted.row || catalogue_is(&request->wanted, ROW_DRIVER))
        return false;
    LIST_EACH (const struct object, object, resolver->process->objects)
        if (str_equal(object->path, file->path))
            return false;
    struct place_query query = request_query(resolver, request);
    LIST_EACH_OF (const struct runfiles, runfiles, runfiles_locate(&query))
        if (holds(&query, runfiles, file))
            return false;
    return true;
}

bool runfiles_scope_lacks(struct resolver *resolver, const struct request *request,
                          enum reason_code fault, const struct answer *answer)
{
    struct place_query query = request_query(resolver, request);
    if (answer->action != ACTION_REDIRECT) {
        LIST_EACH (const struct rejection, rejection, answer->rejected)
            if (rejection->reason->code == REASON_OUTSIDE_RUNFILES)
                return true;
        return false;
    }
    if (!runfiles_locate(&query).count ||
        !runfiles_scope_excludes(resolver, request,
                                 machine_file(resolver->process->machine, answer->file.path)))
        return false;
    struct rules rules = *resolver->rules;
    struct resolver deployed = *resolver;
    rules.only_runfiles = true;
    deployed.rules = &rules;
    return selection_make(&deployed, request, fault).action != ACTION_REDIRECT;
}
