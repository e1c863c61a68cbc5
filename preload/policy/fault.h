/* Whether a copy is provably wrong for a request. Doubt counts as sound. */
#pragma once

#include "cuda/decision.h"
#include "cuda/library.h"
#include "policy/request.h"

struct flaw {
    enum fault fault;
    const char *why;           /* a clause about the copy, such as "it is a stub" */
    struct release expected;   /* the release that would be right, or the least; may be unknown */
    const struct object *user; /* whose needs it does not meet */
    struct list symbols;       /* those that it lacks */
};

struct flaw judge(struct resolver *resolver, const struct request *request, struct copy *copy);

/* The release of the builtins that a request is for; unknown if nothing tells. */
struct release judge_wanted_builtins(struct resolver *resolver, const struct request *request);

/* The earliest release of a library that has all these symbols; unknown if they do not tell. */
struct release judge_least_release(const struct libname *library, struct list symbols);

/* For a function of libcuda: which CUDA release and driver first have it; or NULL. */
const char *judge_explain_driver_symbol(struct arena *arena, const char *symbol);
