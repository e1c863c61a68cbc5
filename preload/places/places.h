/* Where to look for a library that glibc misses or gets wrong: one table, nearest first. */
#pragma once

#include "places/query.h"

enum {
    /* Whom a place serves. */
    PLACE_TOOLKIT = 1 << 0,     /* every library but the driver's */
    PLACE_KERNEL = 1 << 1,      /* libcuda and NVML */
    PLACE_DRIVER_PART = 1 << 2, /* the rest of the driver */

    PLACE_ORDERED = 1 << 3,  /* a search path: of two copies with one SONAME, the first wins */
    PLACE_EXPLICIT = 1 << 4, /* the user named it to us */
    PLACE_OWN = 1 << 5,      /* what is here is loaded, or lies beside the requester */
    PLACE_IN_USE = 1 << 6,   /* the program would get at what is here without our help */
    PLACE_AMBIENT = 1 << 7,  /* only a variable or a habit points here */
    PLACE_LOADED = 1 << 8,   /* what is here is in the process already */
    PLACE_COMPAT = 1 << 9,   /* only for a machine whose own driver is too old */
};

struct place {
    char label[36]; /* follows "found" in messages */
    unsigned flags;
    void (*add_roots)(const struct place_query *query, struct list *roots);
};

/* Sees the paths with CUDA names in one root; returns true to end the search. */
typedef bool place_visitor(void *context, const struct place *place, const struct root *root,
                           struct list paths);

/* Looks at no place beyond the one that ends the search. */
void places_search(const struct place_query *query, place_visitor *visit, void *context);

/* A rule's path with its tokens replaced; NULL if one has no value here. If the path is a
 * directory of runfiles that only a manifest describes, the query's name tells which one. */
const char *places_expand(const struct place_query *query, const char *path);
