/* Directories that hold another machine's files. This machine's never answer for those. */
#pragma once

#include "base/arena.h"

/* Why a directory cannot be judged here, if it is a root file system or an image; otherwise NULL.
 */
const char *roots_objection(struct arena *arena, const char *dir);

/* True if the directory has the files of a system, even if it is the root that the door has
 * entered. */
bool roots_has_system(struct arena *arena, const char *dir);

/* The same as roots_objection for any path, which may also lie inside one. */
const char *roots_objection_around(struct arena *arena, const char *path);
