#include "doctor/facts/install_env.h"

#include "doctor/facts/conda.h"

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

static void take_interpreter(struct sites *sites, const struct process *process,
                             struct install_env *env)
{
    struct arena *arena = process->arena;
    env->python = process->program->path;
    LIST_EACH (const char, path, process->invoked_as) {
        const char *prefix = path_real(arena, path_dir(arena, path_dir(arena, path)));
        struct list dirs = {0};
        if (env->site || !prefix || !is_environment(arena, prefix))
            continue;
        listing_glob(&sites->machine->listings, prefix, "lib/python*/site-packages", &dirs);
        env->site = dirs.count ? site_at(sites, dirs.items[0]) : NULL;
    }
}

static enum installer installer_of(struct sites *sites, const struct install_env *env,
                                   const char *path)
{
    struct arena *arena = sites->machine->arena;
    const struct distribution *owner = site_owner(sites, path);
    if (str_glob_any("*.runfiles/* */_solib_*", path))
        return INSTALLER_BAZEL;
    bool is_conda = env->prefix && path_is_dir(path_join(arena, env->prefix, "conda-meta"));
    if (is_conda && !(owner && str_glob_any("pip uv", owner->installer)))
        return INSTALLER_CONDA;
    if (!env->site && !env->python)
        return INSTALLER_SYSTEM;
    if (owner && *owner->installer)
        return str_equal(owner->installer, "uv") ? INSTALLER_UV : INSTALLER_PIP;
    const char *config =
        env->prefix
            ? file_read(arena, path_join(arena, env->prefix, "pyvenv.cfg"), MAX_VENV_CONFIG).bytes
            : NULL;
    bool by_uv = config && strstr(config, "\nuv =");
    for (size_t i = 0; env->site && i < env->site->distributions.count; i++)
        by_uv |=
            str_equal(((struct distribution *)env->site->distributions.items[i])->installer, "uv");
    return by_uv ? INSTALLER_UV : INSTALLER_PIP;
}

const struct install_env *install_env_of(struct sites *sites, const char *path,
                                         const struct process *process)
{
    struct arena *arena = sites->machine->arena;
    struct install_env *env = ARENA_NEW(arena, struct install_env);
    env->site = site_holding(sites, path);
    if (process && str_after(path_base(process->program->path), "python"))
        take_interpreter(sites, process, env);
    const char *prefix = env->site ? prefix_of_site(arena, env->site) : NULL;
    const char *python = prefix ? path_join(arena, prefix, "bin/python") : NULL;
    if (python && str_glob("*/lib*/p*/*-packages", env->site->dir) && path_exists(python))
        env->python = python;
    else
        env->is_tree = env->site != NULL;
    if (prefix && is_environment(arena, prefix))
        env->prefix = prefix;
    else
        env->prefix = conda_prefix_of(arena, path);
    if (!env->prefix && !env->site && process)
        env->prefix = conda_prefix_of(arena, process->program->path);
    env->installer = installer_of(sites, env, path);
    return env;
}

bool install_env_may_edit(struct sites *sites, const char *path)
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
