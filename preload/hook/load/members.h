/* Keeping the libraries that a group has loaded in their root's scope once the group is closed.
 *
 * glibc then gives each a short scope, of itself and its direct dependencies, ahead of the root's.
 * Opening a member first prevents that, but can change the order of destructors. So only those are
 * opened that could tell the difference, and scope.c makes up for the handles of the rest. */
#pragma once

#include "hook/mapped.h"
#include "policy/plan.h"

#include <dlfcn.h>

struct member {
    const char *name;     /* glibc's */
    struct list needs;    /* struct member, as in DT_NEEDED */
    bool is_new;          /* the group loads it */
    bool must_be_opened;  /* whatever it binds to */
    struct link_map *map; /* once it is loaded */
    struct mapped_symbols symbols;
};

/* The root and all that it needs, in the order of its scope. */
struct list members_list(struct process *process, const struct plan *plan);

/* To be called just before the group is closed. `flags` are those it was opened with. */
void members_settle(struct list members, Lmid_t space, struct link_map *root, int flags);
