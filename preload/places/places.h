/* Where to look for a library that glibc misses or gets wrong, nearest first. */
#pragma once

#include "policy/request.h"

enum {
    PLACE_ORDERED = 1 << 0,  /* a search path: of two copies with one SONAME, the first wins */
    PLACE_EXPLICIT = 1 << 1, /* the user named it to us */
    PLACE_OWN = 1 << 2,      /* the requester's directory */
    PLACE_IN_USE = 1 << 3,   /* the program would get at what is here without our help */
    PLACE_AMBIENT = 1 << 4,  /* only a variable points here */
};

struct place {
    const char *label;
    unsigned flags;
    struct list files; /* with CUDA names; all equally near */
};

/* Returns true to end the search. */
typedef bool place_visitor(void *context, const struct place *place);

void places_search(struct resolver *resolver, const struct request *request, place_visitor *visit,
                   void *context);

/* A rule's path with its tokens replaced; NULL if one has no value here. If the path is a
 * directory of runfiles that only a manifest describes, `name` says which file in it matters. */
const char *places_expand(struct resolver *resolver, const struct object *requester,
                          const char *path, const char *name);
