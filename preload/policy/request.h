/* One name that one object wants. */
#pragma once

#include "cuda/catalogue.h"
#include "policy/resolver.h"

struct request {
    const char *name;
    struct libname wanted;
    struct object *requester;
    bool needed;       /* by DT_NEEDED, not asked of dlopen */
    struct list users; /* the struct object that will link against it */
};
