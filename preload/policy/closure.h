/* Deciding every dependency of a load, until no later one objects to an earlier choice. */
#pragma once

#include "loader/walk.h"
#include "policy/plan.h"

/* Decides one name, adds the lookup to the plan, and puts what is to load in `found`. */
const struct lookup *closure_decide(struct resolver *resolver, struct plan *plan,
                                    struct request *request, struct found *found);

/* Walks the objects from the plan's `first` on. Fills in its lookups, `complete` and `obstacle`. */
void closure_walk(struct resolver *resolver, struct plan *plan);

/* Which files a load must name, so that glibc ends up with the planned ones in its usual order.
 * glibc loads breadth first, and takes an object that is already mapped for a needed name. So it is
 * enough to list the files in that order, up to the last one that it would not find by itself. */
struct order {
    struct list listed;  /* struct need: the first need of each object to list */
    struct list aliased; /* struct need: those whose file has another SONAME than the name */
};

/* The roots load first, and are not listed. The order ends at a need that cannot be met. */
struct order order_of_load(struct process *process, struct list roots);
