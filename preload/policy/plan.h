/* All the decisions for one load, and the order in which to carry them out.
 *
 * A dependency is repaired by loading the right file first: glibc then finds it by its SONAME. */
#pragma once

#include "policy/lookup.h"

struct plan {
    struct list steps;    /* struct step: the request, if any, then each dependency */
    struct object *root;  /* what is being loaded; NULL if it cannot be */
    struct list preloads; /* paths to load first, in this order */
    const char *path;     /* what to open then; NULL if the call is left alone */
    const char *blocked;  /* the name that makes the load fail, or NULL */
    bool plain;           /* no CUDA library and no rule is involved, now or on a later call */
};

/* Both add what would be loaded to the process. */
struct plan plan_open(struct resolver *resolver, struct object *requester, const char *name);
struct plan plan_program(struct resolver *resolver);

/* Only what glibc would do with the name itself. */
struct plan plan_predict(struct resolver *resolver, struct object *requester, const char *name,
                         bool loaded_only);

/* Fills in the releases of the CUDA libraries, which only the log and the doctor want. */
void plan_add_releases(struct resolver *resolver, const struct plan *plan);
