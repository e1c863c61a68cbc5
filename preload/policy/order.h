/* Which files to load ahead of a library, so that its repaired dependencies are met. */
#pragma once

#include "policy/lookup.h"

/* The paths, dependencies first. */
struct list order_preloads(struct resolver *resolver, struct object *root, struct list lookups);
