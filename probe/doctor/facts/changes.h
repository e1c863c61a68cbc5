/* What a fix would change. While it is on trial, the facts are gathered as if it had been applied.
 */
#pragma once

#include "loader/machine.h"

enum edit {
    EDIT_RUNPATH, /* value: the new one, or NULL */
    EDIT_RPATH,
    EDIT_LINK, /* value: its target */
    EDIT_REMOVE,
    EDIT_STACK,  /* it no longer asks for an executable one */
    EDIT_NEEDED, /* value: the name that comes first */
    EDIT_SCRIPT, /* value: what takes the place of the entry `old` */
};

struct file_change {
    enum edit edit;
    const char *path, *value, *old;
};

struct package_change {
    const char *place; /* a site's directory, or a conda prefix */
    const char *name;
    const char *version; /* the highest that may come; NULL if the package is removed */
};

struct changes {
    struct arena *arena;
    char *const *entries; /* the environment */
    struct list files;    /* struct file_change */
    struct list packages; /* struct package_change */
    struct list links;    /* struct link_line, with their edits */
    struct list enabled;  /* prefixes */
};

/* In both, `changes` may be NULL, and so may the result. `old` is for EDIT_SCRIPT. */
const struct file_change *changes_to_file(const struct changes *changes, const char *path,
                                          enum edit edit, const char *old);
const struct package_change *changes_to_package(const struct changes *changes, const char *place,
                                                const char *name);

/* Has the machine show its ELF files as they would be. */
void changes_attach(const struct changes *changes, struct machine *machine);
