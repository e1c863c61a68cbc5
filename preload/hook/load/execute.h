/* Carrying a plan out, as one load. cudaresolve-internals(7) gives the method. */
#pragma once

#include "hook/dl/snapshot.h"
#include "loader/generated.h"
#include "policy/plan.h"

struct execution {
    Lmid_t space;
    int flags;
    const char *root;       /* what to open; NULL if the call is left to glibc */
    const char *group;      /* the object that lists the root and its dependencies; or NULL */
    const char *deep_group; /* one that puts the program and that group ahead of a global guest */
    bool keeps_group;
    struct list members;   /* struct member */
    struct list generated; /* struct generated, to be removed */
};

/* Turns the plan's steps into files. Returns false if none can be made. May unwind, after which
 * execute_release is still to be called. */
bool execute_prepare(struct execution *execution, struct snapshot *snapshot,
                     const struct plan *plan);

/* Returns the root's handle; or NULL, with glibc's error pending. */
void *execute_load(struct execution *execution);

void execute_release(struct execution *execution);

/* True during execute_load, and so in the constructors that it runs. */
bool execute_is_loading(void);
