/* One process, one CUDA major: which majors a set of objects has. */
#pragma once

#include "policy/resolver.h"

struct majors {
    uint32_t bits;       /* only of libraries that belong to exactly one */
    const char *witness; /* the first such library; NULL if there is none */
    int first;           /* its major */
};

/* Adds a library that can belong to these majors. */
void majors_add(struct majors *majors, uint32_t bits, const char *witness);

/* Of the process's objects from index `first` up to `end`. */
struct majors majors_of(struct resolver *resolver, struct list objects, size_t first, size_t end);
