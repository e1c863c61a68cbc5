/* The value of LD_PRELOAD that `cudaresolve run` hands to a command. */
#pragma once

#include "launch/environment.h"

struct preload_list {
    const char *value;    /* NULL on failure */
    const char *unusable; /* then, the path that the variable cannot hold */
};

/* Adds the library to what the environment preloads. `asan` is the runtime that the command needs
 * ahead of all else, or NULL. `repairs` are files for the command alone, not for its children.
 * `planned` tells the library that what the command links against has been logged. */
struct preload_list preload_list_make(struct arena *arena, const struct environment *environment,
                                      const char *asan, struct list repairs, bool planned);
