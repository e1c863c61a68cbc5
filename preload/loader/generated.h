/* Tiny shared objects that hold nothing but names, made at run time.
 *
 * A group lists files as its dependencies, so that glibc loads them together, in that order. An
 * alias has a needed name as its SONAME and the real file as its dependency. */
#pragma once

#include "loader/machine.h"

struct generated {
    const char *path; /* NULL if no file could be made */
    int fd;           /* -1 for a temporary file, which is used where memfd or /proc is not */
    struct file_id id;
};

enum generated_use {
    GENERATED_HERE,
    GENERATED_AFTER_EXEC,
    GENERATED_IN_SPAWNED /* whose process id and descriptors are not ours to know */
};

/* Each stays valid until generated_remove. `taken` holds the names of the generated objects that
 * are still loaded, which a new one must not have. */
struct generated generated_group(struct arena *arena, struct list files, struct list taken);
struct generated generated_alias(struct machine *machine, const char *name, const char *file,
                                 struct list taken, enum generated_use use);

/* Does no harm if the host has closed or reused the descriptor. */
void generated_remove(const struct generated *generated);

/* The same for a loaded object that was inherited, by its name. */
void generated_remove_inherited(const char *path);

/* True if this is the dynamic string table of a generated object. */
bool generated_is_marked(const char *strings);
