/* The installation that a file or a process belongs to, and what installs packages there. */
#pragma once

#include "doctor/packages/site.h"
#include "loader/process.h"

enum installer {
    INSTALLER_SYSTEM, /* none of the others: the machine's packages, or a toolkit by hand */
    INSTALLER_PIP,
    INSTALLER_UV,
    INSTALLER_CONDA,
    INSTALLER_BAZEL,
};

struct home {
    enum installer installer;
    struct site *site;  /* may be NULL */
    const char *python; /* its interpreter; or NULL */
    const char *prefix; /* the venv or conda prefix; or NULL */
    bool is_tree;       /* the site is no interpreter's own, as after "pip install --target" */
};

/* `process` may be NULL. */
const struct home *home_of(struct sites *sites, const char *path, const struct process *process);

/* The words that start a command of its installer, such as "install". */
struct list home_command(struct arena *arena, const struct home *home, const char *verb);

/* True if the file may be edited: it is no package's, and no other installation shares it. */
bool home_may_edit(struct sites *sites, const char *path);
