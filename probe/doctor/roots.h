/* Directories that hold another machine's files. This machine's never answer for those. */
#pragma once

#include "base/arena.h"

/* Why a directory cannot be judged here, if it is a root file system or an image; otherwise NULL.
 */
const char *roots_objection(struct arena *arena, const char *dir);

/* The same for any path, which may also lie inside one. */
const char *roots_objection_around(struct arena *arena, const char *path);
