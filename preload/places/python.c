#include "places/python.h"

#include "base/file.h"

#define LIBRARY_DIRS                                                                               \
    "nvidia/*/lib nvidia/*/nvvm/lib64 torch/lib *[._]libs cutensor/lib "                           \
    "cusparselt/lib"

enum {
    MAX_VENV_CONFIG = 65536
};

const char *python_site_of(struct arena *arena, const char *path)
{
    return strstr(path, "-packages") ? path_ancestor(arena, path, "site-packages dist-packages")
                                     : NULL;
}

static void add_sites_under(const struct place_query *query, const char *prefix,
                            const char *version, struct list *sites)
{
    struct arena *arena = query->arena;
    struct list found = {0};
    query_glob(query, prefix, str_printf(arena, "lib/%s/*-packages", version), &found);
    query_glob(query, prefix, str_printf(arena, "lib64/%s/*-packages", version), &found);
    LIST_EACH (const char, site, found)
        list_add_unique(arena, sites, site);
}

/* Adds the trees of the venv that the program was started from. Returns true if that venv shuts
 * out the trees of the interpreter's own installation. */
static bool add_venv_sites(const struct place_query *query, struct list *sites)
{
    struct arena *arena = query->arena;
    LIST_EACH (const char, path, query->process->invoked_as) {
        const char *prefix = path_dir(arena, path_dir(arena, path));
        const char *config =
            file_read(arena, path_join(arena, prefix, "pyvenv.cfg"), MAX_VENV_CONFIG).bytes;
        if (config) {
            add_sites_under(query, prefix, "python*", sites);
            return !strstr(config, "include-system-site-packages = true");
        }
    }
    return false;
}

static void add_interpreter_sites(const struct place_query *query, struct list *sites)
{
    struct arena *arena = query->arena;
    const char *program = query->process->program->path;
    const char *home = variables_dir(query->process->variables, VARIABLE_HOME);
    const char *name = path_base(program);
    if (!str_after(name, "python"))
        return;
    const char *version = str_glob("python[0-9].[0-9]*", name) ? name : "python*";
    const char *prefix = path_dir(arena, path_dir(arena, program));
    if (home && !query->process->variables->value[VARIABLE_PYTHONNOUSERSITE])
        add_sites_under(query, path_join(arena, home, ".local"), version, sites);
    if (str_equal(prefix, "/usr")) {
        add_sites_under(query, "/usr/local", version, sites);
        add_sites_under(query, prefix, "python3", sites);
    }
    add_sites_under(query, prefix, version, sites);
}

void python_roots(const struct place_query *query, struct list *roots)
{
    const struct object *requester = query->requester;
    struct arena *arena = query->arena;
    struct process *process = query->process;
    struct list sites = {0};
    list_add_unique(arena, &sites, python_site_of(arena, requester->path));
    struct list entries = str_split(arena, process->variables->value[VARIABLE_PYTHONPATH], ":");
    LIST_EACH (const char, entry, entries)
        if (*entry == '/')
            list_add_unique(arena, &sites, entry);
    bool isolated = add_venv_sites(query, &sites);
    LIST_EACH (const struct object, object, process->objects)
        list_add_unique(arena, &sites, python_site_of(arena, object->path));
    const char *real = *requester->path ? path_real(arena, requester->path) : NULL;
    if (real)
        list_add_unique(arena, &sites, python_site_of(arena, real));
    if (!isolated)
        add_interpreter_sites(query, &sites);
    LIST_EACH (const char, site, sites)
        root_add(arena, roots, ROOT_SITE, NULL, list_of(arena, site));
}

struct list python_library_dirs(struct machine *machine, const char *site)
{
    struct list dirs = {0};
    listing_glob(&machine->listings, site, LIBRARY_DIRS, &dirs);
    return dirs;
}
