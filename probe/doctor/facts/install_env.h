/* The installation that a file or a process belongs to, and what installs packages there. */
#pragma once

#include "doctor/facts/site.h"
#include "loader/process.h"

enum installer {
    INSTALLER_SYSTEM, /* none of the others: the machine's packages, or a toolkit by hand */
    INSTALLER_PIP,
    INSTALLER_UV,
    INSTALLER_CONDA,
    INSTALLER_BAZEL,
    INSTALLERS
};

struct install_env {
    enum installer installer;
    struct site *site;  /* may be NULL */
    const char *python; /* its interpreter; or NULL */
    const char *prefix; /* the venv or conda prefix; or NULL */
    bool is_tree;       /* the site is no interpreter's own, as after "pip install --target" */
};

/* `process` may be NULL. */
const struct install_env *install_env_of(struct sites *sites, const char *path,
                                         const struct process *process);

/* True if the file may be edited: it is no package's, and no other installation shares it. */
bool install_env_may_edit(struct sites *sites, const char *path);
