/* A private directory for a tool to work in. */
#pragma once

#include "base/arena.h"

/* Makes one under `base`, which may be NULL for /tmp. NULL, with errno set, if it cannot. */
const char *scratch_make(struct arena *arena, const char *base);

/* The same, and it is removed when this process ends, however that comes. Call it once. */
const char *scratch_make_for_life(struct arena *arena, const char *base);

/* Each returns the path of the new file. */
const char *scratch_write(struct arena *arena, const char *dir, const char *name, const char *text);
const char *scratch_link(struct arena *arena, const char *dir, const char *name,
                         const char *target);

/* With all that is in it. */
void scratch_remove(const char *dir);
