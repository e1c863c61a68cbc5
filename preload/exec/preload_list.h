/* The value of LD_PRELOAD for a program that has a plan. */
#pragma once

#include "exec/environment.h"

struct preload_list {
    const char *value;    /* NULL on failure */
    const char *unusable; /* then, the path that the variable cannot hold */
};

/* Adds the library to what the environment preloads. `repairs` are files for the command alone, not
 * for its children. `planned` tells the library that what the command links against has been
 * logged. */
struct preload_list preload_list_make(struct arena *arena, const struct environment *environment,
                                      struct list repairs, bool planned);
