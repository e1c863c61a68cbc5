/* Which sections of a lock were made for a program. */
#pragma once

#include "lock/format.h"
#include "lock/tree.h"

struct ownership {
    struct list sections;
    /* There are none, but the lock has a program of this name, which is another file and is still
     * where it was. */
    bool is_namesake;
};

/* `path` is the lock's, and `own` the tree of the process's program. */
struct ownership owner_find(struct process *process, const char *path, const struct lock *lock,
                            struct tree own);
