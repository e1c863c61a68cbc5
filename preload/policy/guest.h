/* A guest is a library that is loaded only because we answered a lookup that would have failed. It
 * must not cost a later user the copy that glibc would have given it. */
#pragma once

#include "policy/request.h"

/* If `found` is a guest and the requester would have had a copy of its own, puts that copy in
 * `found` and returns true. */
bool guest_make_way(struct resolver *resolver, struct request *request, struct found *found);

/* A global guest of another major, whose symbols would win over those of `found`; or NULL. */
const struct object *guest_rival(struct resolver *resolver, const struct request *request,
                                 const struct found *found);
