/* All the decisions for one load, and the actions that carry them out.
 *
 * A dependency is repaired by loading the right file first: glibc then finds it by its SONAME. */
#pragma once

#include "policy/lookup.h"

enum step_kind {
    STEP_PRELOAD, /* load this path ahead of the root */
    STEP_OPEN,    /* open this path in place of the name that was asked for */
    STEP_FAIL,    /* make the load fail, because of this name */
};

struct step {
    enum step_kind kind;
    const char *operand;
};

struct plan {
    struct list lookups;           /* struct lookup: the request, if any, then each dependency */
    struct list steps;             /* struct step, in order; none if the load is left to glibc */
    struct object *root;           /* what is being loaded; NULL if it cannot be */
    bool complete;                 /* with the repairs, every dependency can be loaded */
    const struct lookup *obstacle; /* otherwise the first that cannot; may be NULL */
    bool plain; /* no CUDA library and no rule is involved, now or on a later call */
};

/* Both add what would be loaded to the process. */
struct plan plan_open(struct resolver *resolver, struct object *requester, const char *name);
struct plan plan_program(struct resolver *resolver);

/* Only what glibc would do with the name itself. */
struct plan plan_predict(struct resolver *resolver, struct object *requester, const char *name,
                         bool loaded_only);

/* The operands of the steps of one kind. */
struct list plan_operands(struct arena *arena, const struct plan *plan, enum step_kind kind);

/* What the plan expects to come of one of its lookups. */
struct outcome plan_outcome(const struct plan *plan, const struct lookup *lookup);

/* False for a dependency that is already loaded and sound, which is worth no mention. */
static inline bool plan_tells(const struct lookup *lookup)
{
    return lookup->decision.found.via != VIA_LOADED || lookup->decision.certain;
}

/* A struct lookup for each CUDA library in a process that has only just started. */
struct list plan_at_start(struct resolver *resolver);
