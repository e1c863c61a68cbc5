/* Choosing the right copy of a CUDA library from the places where one may be. */
#pragma once

#include "policy/candidate.h"

struct choice {
    struct copy *copy;    /* NULL if nothing fits, or if the choice would be a guess */
    const char *place;    /* where it was found, such as "in the runfiles" */
    const char *rivals;   /* the copies that fit equally and differ, in words; or NULL */
    struct list rejected; /* struct rejection */
};

/* `fault` is what is wrong with glibc's own choice. */
struct choice choose(struct resolver *resolver, const struct request *request, enum fault fault);
