/* One name that one object wants. */
#pragma once

#include "places/query.h"
#include "policy/majors.h"

struct request {
    const char *name;
    struct libname wanted;
    struct object *requester;
    bool needed;            /* by DT_NEEDED, not asked of dlopen */
    struct list users;      /* the struct object that will link against it */
    struct majors expected; /* of dependencies that come later in the same load */
    struct list in_use;     /* the paths of the CUDA libraries that those bring */
    bool without_guests;    /* it is judged as if they were not loaded */
};

struct request request_new(struct resolver *resolver, struct object *requester, const char *name,
                           bool needed);

/* True for a dlopen that may only be testing what there is. */
static inline bool request_is_optional(const struct request *request)
{
    return !request->needed && !catalogue_opener_parts(&request->wanted);
}

/* What the catalogue says of the requester opening this library. */
enum opening request_opening(struct resolver *resolver, const struct request *request);

/* For a private part such as the builtins, the release that it must be of; unknown for any other
 * library, or if nothing tells. */
struct release request_private_release(struct resolver *resolver, const struct request *request);

/* The request as the places take it, without the roots that rules name. */
struct place_query request_query(struct resolver *resolver, const struct request *request);
