#include "doctor/packages/home.h"

#include "doctor/packages/conda.h"

#include <sys/stat.h>

#define MANAGED_PATHS                                                                              \
    "/usr/* /lib/* /lib64/* /bin/* /sbin/* /nix/store/* /gnu/store/* /opt/nvidia/* /opt/cuda/* "   \
    "*/.cache/* */pkgs/* */opt/spack/* */execroot/* *.runfiles/* */_solib_*"

enum {
    MAX_VENV_CONFIG = 65536
};

static bool is_environment(struct arena *arena, const char *dir)
{
    return path_exists(path_join(arena, dir, "pyvenv.cfg")) ||
           path_is_dir(path_join(arena, dir, "conda-meta"));
}

/* PREFIX/lib/pythonX.Y/site-packages */
static const char *prefix_of_site(struct arena *arena, const struct site *site)
{
    return path_dir(arena, path_dir(arena, path_dir(arena, site->dir)));
}

static void take_interpreter(struct sites *sites, const struct process *process, struct home *home)
{
    struct arena *arena = process->arena;
    home->python = process->program->path;
    LIST_EACH (const char, path, process->invoked_as) {
        const char *prefix = path_real(arena, path_dir(arena, path_dir(arena, path)));
        struct list dirs = {0};
        if (home->site || !prefix || !is_environment(arena, prefix))
            continue;
        listing_glob(&sites->machine->listings, prefix, "lib/python*/site-packages", &dirs);
        home->site = dirs.count ? site_at(sites, dirs.items[0]) : NULL;
    }
}

static enum installer installer_of(struct sites *sites, const struct home *home, const char *path)
{
    struct arena *arena = sites->machine->arena;
    const struct distribution *owner = site_owner(sites, path);
    if (str_glob_any("*.runfiles/* */_solib_*", path))
        return INSTALLER_BAZEL;
    bool is_conda = home->prefix && path_is_dir(path_join(arena, home->prefix, "conda-meta"));
    if (is_conda && !(owner && str_glob_any("pip uv", owner->installer)))
        return INSTALLER_CONDA;
    if (!home->site && !home->python)
        return INSTALLER_SYSTEM;
    if (owner && *owner->installer)
        return str_equal(owner->installer, "uv") ? INSTALLER_UV : INSTALLER_PIP;
    const char *config =
        home->prefix
            ? file_read(arena, path_join(arena, home->prefix, "pyvenv.cfg"), MAX_VENV_CONFIG).bytes
            : NULL;
    bool by_uv = config && strstr(config, "\nuv =");
    for (size_t i = 0; home->site && i < home->site->distributions.count; i++)
        by_uv |=
            str_equal(((struct distribution *)home->site->distributions.items[i])->installer, "uv");
    return by_uv ? INSTALLER_UV : INSTALLER_PIP;
}

const struct home *home_of(struct sites *sites, const char *path, const struct process *process)
{
    struct arena *arena = sites->machine->arena;
    struct home *home = ARENA_NEW(arena, struct home);
    home->site = site_holding(sites, path);
    if (process && str_after(path_base(process->program->path), "python"))
        take_interpreter(sites, process, home);
    const char *prefix = home->site ? prefix_of_site(arena, home->site) : NULL;
    const char *python = prefix ? path_join(arena, prefix, "bin/python") : NULL;
    if (python && str_glob("*/lib*/p*/*-packages", home->site->dir) && path_exists(python))
        home->python = python;
    else
        home->is_tree = home->site != NULL;
    if (prefix && is_environment(arena, prefix))
        home->prefix = prefix;
    else
        home->prefix = conda_prefix_of(arena, path);
    if (!home->prefix && !home->site && process)
        home->prefix = conda_prefix_of(arena, process->program->path);
    home->installer = installer_of(sites, home, path);
    return home;
}

static void add_words(struct arena *arena, struct list *words, const char *text)
{
    list_extend(arena, words, str_split(arena, text, " "));
}

static void add_option(struct arena *arena, struct list *words, const char *option,
                       const char *value)
{
    if (value) {
        add_words(arena, words, option);
        list_add(arena, words, value);
    }
}

struct list home_command(struct arena *arena, const struct home *home, const char *verb)
{
    struct list words = {0};
    if (home->installer == INSTALLER_CONDA) {
        add_words(arena, &words,
                  str_printf(arena, "%s %s -y", conda_tool(arena, home->prefix), verb));
        add_option(arena, &words, "-c conda-forge -p", home->prefix);
        return words;
    }
    if (home->installer == INSTALLER_UV) {
        add_words(arena, &words, str_printf(arena, "uv pip %s", verb));
        add_option(arena, &words, "-p", home->python);
    } else if (home->python && (!home->prefix || site_find(home->site, "pip"))) {
        list_add(arena, &words, home->python);
        add_words(arena, &words, str_printf(arena, "-m pip %s", verb));
    } else {
        add_words(arena, &words, "pip");
        add_option(arena, &words, "--python", home->python);
        add_words(arena, &words, verb);
    }
    if (home->is_tree && home->installer == INSTALLER_UV)
        add_option(arena, &words, "--target", home->site->dir);
    if (!str_equal(verb, "install") && home->installer != INSTALLER_UV)
        add_words(arena, &words, "-y");
    return words;
}

bool home_may_edit(struct sites *sites, const char *path)
{
    struct arena *arena = sites->machine->arena;
    const char *real = path_real(arena, path);
    struct stat status;
    if (!real || stat(real, &status) != 0 || status.st_nlink > 1 || site_owner(sites, path))
        return false;
    /* A link out of its own directory leads to a store of some kind. */
    if (!str_equal(path_dir(arena, real), path_real(arena, path_dir(arena, path))))
        return false;
    bool by_hand = str_after(real, "/usr/local/") && !str_after(real, "/usr/local/cuda");
    return (by_hand || !str_glob_any(MANAGED_PATHS, real)) && !conda_prefix_of(arena, real);
}
