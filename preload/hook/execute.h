/* Carrying a plan out, with calls of the real dlopen or dlmopen. */
#pragma once

#include "hook/real.h"
#include "policy/plan.h"

struct execution {
    enum real_function function;
    Lmid_t space;
    int flags;
    struct list preloads;
    const char *path; /* what to open; NULL if the call is left to glibc */
    bool blocked;     /* the path is one that fails */
    struct list held; /* references of ours, to be dropped once the load is over */
};

void *execute_open(struct execution *execution, const char *path, int flags);

/* Takes the plan's steps over; call it under the loader's lock. A plan that counts on an earlier
 * repair is given a path too: left to glibc, the call would fail if another thread unloaded that
 * library first. */
void execute_prepare(struct execution *execution, struct process *process, const struct plan *plan);

/* Returns NULL if the load fails, with glibc's error pending. */
void *execute_plan(struct execution *execution);

void execute_release(struct execution *execution);
