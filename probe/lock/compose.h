/* From what a command's processes recorded, as hook/record.h tells, to the text of a lock. */
#pragma once

#include "exec/environment.h"

#include <stdio.h>

struct composition {
    const char *text;
    size_t programs, loads;
    struct list vanished; /* the paths of files that were gone when the command ended */
};

/* `name` is the command as it was typed, `command` the absolute path of its file, and `dir` the
 * real directory that the lock is for. */
struct composition compose_lock(struct arena *arena, const struct environment *environment,
                                const char *name, const char *command, FILE *records,
                                const char *dir);
