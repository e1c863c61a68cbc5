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

static void add_sites_under(struct resolver *resolver, const char *prefix, const char *version,
                            struct list *sites)
{
    struct arena *arena = resolver->arena;
    struct list found = {0};
    resolver_glob(resolver, prefix, str_printf(arena, "lib/%s/*-packages", version), &found);
    resolver_glob(resolver, prefix, str_printf(arena, "lib64/%s/*-packages", version), &found);
    LIST_EACH (const char, site, found)
        list_add_unique(arena, sites, site);
}

/* Adds the trees of the venv that the program was started from. Returns true if that venv shuts
 * out the trees of the interpreter's own installation. */
static bool add_venv_sites(struct resolver *resolver, struct list *sites)
{
    struct arena *arena = resolver->arena;
    LIST_EACH (const char, path, resolver->process->invoked_as) {
        const char *prefix = path_dir(arena, path_dir(arena, path));
        const char *config =
            file_read(arena, path_join(arena, prefix, "pyvenv.cfg"), MAX_VENV_CONFIG).bytes;
        if (config) {
            add_sites_under(resolver, prefix, "python*", sites);
            return !strstr(config, "include-system-site-packages = true");
        }
    }
    return false;
}

static void add_interpreter_sites(struct resolver *resolver, struct list *sites)
{
    struct arena *arena = resolver->arena;
    const char *program = resolver->process->program->path;
    const char *home = resolver_dir_variable(resolver, "HOME");
    const char *name = path_base(program);
    if (!str_after(name, "python"))
        return;
    const char *version = str_glob("python[0-9].[0-9]*", name) ? name : "python*";
    const char *prefix = path_dir(arena, path_dir(arena, program));
    if (home && !str_variable(resolver->process->environment, "PYTHONNOUSERSITE"))
        add_sites_under(resolver, path_join(arena, home, ".local"), version, sites);
    if (str_equal(prefix, "/usr")) {
        add_sites_under(resolver, "/usr/local", version, sites);
        add_sites_under(resolver, prefix, "python3", sites);
    }
    add_sites_under(resolver, prefix, version, sites);
}

struct list python_sites(struct resolver *resolver, const struct object *requester)
{
    struct arena *arena = resolver->arena;
    struct process *process = resolver->process;
    struct list sites = {0};
    list_add_unique(arena, &sites, python_site_of(arena, requester->path));
    struct list entries = str_split(arena, str_variable(process->environment, "PYTHONPATH"), ":");
    LIST_EACH (const char, entry, entries)
        if (*entry == '/')
            list_add_unique(arena, &sites, entry);
    bool isolated = add_venv_sites(resolver, &sites);
    LIST_EACH (const struct object, object, process->objects)
        list_add_unique(arena, &sites, python_site_of(arena, object->path));
    const char *real = *requester->path ? path_real(arena, requester->path) : NULL;
    if (real)
        list_add_unique(arena, &sites, python_site_of(arena, real));
    if (!isolated)
        add_interpreter_sites(resolver, &sites);
    return sites;
}

struct list python_library_dirs(struct resolver *resolver, const char *site)
{
    struct list dirs = {0};
    resolver_glob(resolver, site, LIBRARY_DIRS, &dirs);
    return dirs;
}

bool python_in_wheel(const char *path)
{
    return str_glob_any("*-packages/* */nvidia/*/lib/* *.libs/*", path);
}

struct python_wheel python_wheel_of(struct resolver *resolver, const char *path,
                                    const struct libname *name)
{
    struct arena *arena = resolver->arena;
    struct python_wheel wheel = {0};
    const char *nvidia = path_ancestor(arena, path, "nvidia");
    if (!nvidia || !name->row || !*name->row->wheel || name->hashed)
        return wheel;
    const char *project = str_join(arena, str_split(arena, name->row->wheel, "-"), "_", SIZE_MAX);
    struct list installed = {0};
    size_t owners = 0;
    resolver_glob(resolver, path_dir(arena, nvidia), "nvidia_*.dist-info", &installed);
    LIST_EACH (const char, info, installed) {
        const char *rest = str_after(path_base(info), project);
        const char *suffix = rest ? str_after(rest, "_cu") : NULL;
        int cuda_major = suffix ? release_parse(suffix, &rest).part[0] : 0;
        if (!rest || *rest != '-')
            continue;
        struct release release = release_parse(rest + 1, NULL);
        if (release_compare(&release, &name->version, 1) == 0 || name->version.part[0] <= 1) {
            wheel = (struct python_wheel){release, cuda_major};
            owners++;
        }
    }
    return owners == 1 ? wheel : (struct python_wheel){0};
}
