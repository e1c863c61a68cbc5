/* What the file actions of posix_spawn do to the child's working directory. */
#pragma once

#include "base/str.h"

#include <spawn.h>

/* A path that leads the caller to the directory in which the child starts: "." if the actions leave
 * it alone, and NULL if that cannot be told. `actions` may be NULL. */
const char *spawn_actions_dir(struct arena *arena, const posix_spawn_file_actions_t *actions);
