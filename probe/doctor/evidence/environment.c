/* With no argument: what any program started from this shell would get. */
#include "base/path.h"
#include "doctor/checks.h"
#include "loader/ldcache.h"

/* The names that programs link against; parts and builtins are reached through their users. */
static void add_name(struct doctor *doctor, const char *path, struct list *names)
{
    struct libname name = catalogue_name(path);
    if (!name.row || catalogue_opener_parts(&name) || catalogue_is(&name, ROW_OPTIONAL) ||
        (catalogue_is(&name, ROW_DRIVER) && !catalogue_is(&name, ROW_KERNEL)))
        return;
    const char *soname = machine_file(doctor->machine, path)->links.soname;
    if (str_equal(soname, path_base(path)) || catalogue_is(&name, ROW_KERNEL))
        list_add_unique(doctor->arena, names,
                        name.version.count && soname ? soname : path_base(path));
}

struct list environment_visible_names(struct doctor *doctor)
{
    struct process *process = doctor_any_program(doctor)->process;
    struct list entries = search_entries(process, process->program);
    struct list cached = machine_cache(doctor->machine);
    struct list names = {0};
    list_add(doctor->arena, &names, "libcuda.so.1");
    LIST_EACH (const struct object, preloaded, process->objects)
        if (library_of(&doctor->launcher->inventory, preloaded))
            list_add_unique(doctor->arena, &names, preloaded->links.soname);
    LIST_EACH (const struct search_entry, entry, entries) {
        struct list paths =
            entry->dir ? library_paths_in(doctor->machine, entry->dir) : (struct list){0};
        LIST_EACH (const char, path, paths)
            add_name(doctor, path, &names);
    }
    LIST_EACH (const struct ldcache_entry, entry, cached)
        add_name(doctor, entry->path, &names);
    list_sort_strings(names);
    return names;
}

void examine_environment(struct doctor *doctor)
{
    static const enum variable prefixes[] = {VARIABLE_VIRTUAL_ENV, VARIABLE_CONDA_PREFIX};
    simulate_names(doctor, environment_visible_names(doctor));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *prefix = variables_dir(&doctor->environment->variables, prefixes[i]);
        if (prefix && path_is_dir(prefix))
            examine_directory(doctor, prefix);
    }
    doctor_cover(doctor, "the libraries that any program gets in this environment");
    check_driver_cached(doctor);
    check_toolkit(doctor, (struct list){0}, NULL);
    check_preload_variable(doctor);
}
