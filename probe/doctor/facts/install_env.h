/* The installation that a file or a process belongs to, and what installs packages there. */
#pragma once

#include "doctor/facts/distribution.h"

enum installer {
    INSTALLER_SYSTEM,        /* none of the others: the machine's packages, or a toolkit by hand */
    INSTALLER_SYSTEM_PYTHON, /* which refuses pip, as PEP 668 has it */
    INSTALLER_PIP,
    INSTALLER_PIP_USER,
    INSTALLER_PIP_TARGET,
    INSTALLER_UV,
    INSTALLER_UV_PROJECT,
    INSTALLER_POETRY,
    INSTALLER_PDM,
    INSTALLER_CONDA,
    INSTALLER_PIXI,
    INSTALLER_PIXI_WHEELS,
    INSTALLER_BAZEL,
    INSTALLERS
};

struct install_env {
    enum installer installer;
    struct site *site;   /* may be NULL */
    const char *python;  /* its interpreter; or NULL */
    const char *prefix;  /* the venv or conda prefix; or NULL */
    bool is_tree;        /* the site is no interpreter's own, as after "pip install --target" */
    const char *project; /* the directory of the project that the prefix is kept for; or NULL */
    const char *lock;    /* the path of its lock file; or NULL */
};

/* `process` may be NULL. */
const struct install_env *install_env_of(struct sites *sites, const char *path,
                                         const struct process *process);
const struct install_env *install_env_of_package(struct sites *sites,
                                                 const struct distribution *distribution);

/* Notes that the user has named this directory. Returns its site, if it is an environment; or NULL.
 */
struct site *install_env_examine(struct sites *sites, const char *prefix);

static inline bool install_env_is_conda(const struct install_env *env)
{
    return env->installer == INSTALLER_CONDA || env->installer == INSTALLER_PIXI;
}

/* The version that the project's lock has of a wheel; or NULL. */
const char *install_env_locked(struct arena *arena, const struct install_env *env,
                               const char *wheel);
