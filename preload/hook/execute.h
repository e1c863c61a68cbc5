/* Carrying a plan out, with calls of the real dlopen or dlmopen. */
#pragma once

#include "hook/real.h"
#include "policy/plan.h"

struct carrier {
    enum real_function function;
    Lmid_t space;
    int flags;
    struct list held; /* references of ours, to be dropped once the load is over */
};

void *carry_open(struct carrier *carrier, const char *path, int flags);

/* Call under the loader's lock. A plan that counts on an earlier repair is given a path too: left
 * to glibc, the call would fail if another thread unloaded that library first. */
void carry_prepare(struct carrier *carrier, struct process *process, struct plan *plan);

/* Returns NULL if the load fails, having taken the plan's redirects back. */
void *carry_out(struct carrier *carrier, struct arena *arena, const struct plan *plan);

void carry_release(struct carrier *carrier);
