/* What a modulefile does to the environment, read from its text.
 *
 * A modulefile is a program, and even `module show` runs its commands. So only the part of Lua and
 * Tcl is read that declares things, as Spack, EasyBuild and most sites write it. */
#pragma once

#include "base/list.h"
#include "base/table.h"

enum module_action {
    MODULE_PREPEND,
    MODULE_APPEND,
    MODULE_REMOVE,
    MODULE_SET,
    MODULE_UNSET,
    /* From here on, the name is another module's, or a family's. */
    MODULE_LOAD,
    MODULE_REQUIRE,
    MODULE_CONFLICT,
    MODULE_FAMILY,
};

struct module_step {
    enum module_action action;
    const char *name, *value;
};

struct modulefile {
    struct arena *arena;
    const char *name, *path; /* the name has the version */
    char *const *environment;
    struct list steps;
    bool is_opaque;   /* only running it would show what it does to the search paths, or whether it
                         loads */
    bool is_doubtful; /* it loads another under a condition that may not hold, or wraps a program */
    bool hides_modules; /* it adds a directory to MODULEPATH that only running it would show */
    bool reads_environment;
    struct table variables; /* its own, while it is read */
};

/* Each fills in the steps. */
void modulefile_read_lua(struct modulefile *file, const char *text);
void modulefile_read_tcl(struct modulefile *file, const char *text);

/* For those two. A NULL stands for a value that is not known, and `is_sure` is false for a command
 * that depends on a condition. */
void modulefile_command(struct modulefile *file, const char *command, struct list arguments,
                        bool is_sure);
const char *modulefile_function(struct modulefile *file, const char *function,
                                struct list arguments);
