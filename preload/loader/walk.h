/* Loading an object's dependencies on paper, breadth first as glibc does. */
#pragma once

#include "loader/search.h"

enum {
    WALK_MAX_OBJECTS = 16384
};

/* Sees what glibc finds for one DT_NEEDED entry, and may put something else in `found`. */
typedef void walk_chooser(void *context, struct object *user, const char *name,
                          struct found *found);

/* The object for a search result, added to the process if it is new; NULL if it cannot load. */
struct object *walk_admit(struct process *process, struct object *parent, const char *name,
                          const struct found *found);

/* Adds what the objects from index `first` on need, and fills in their `needs`. Returns false if
 * something cannot be loaded. */
bool walk_dependencies(struct process *process, size_t first, walk_chooser *choose, void *context);
