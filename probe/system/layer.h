/* Puts the entries of one archive in the root that the door has entered, as a container's runtime
 * applies a layer. Links on the way to an entry are followed inside that root. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

/* `dir` is where the entries go; "" for the top. Only with `has_whiteouts` do names that start with
 * ".wh." delete. */
struct layer *layer_begin(struct arena *arena, const char *dir, bool has_whiteouts);

/* `mode` has the type. `target` is that of a symbolic link, or for a regular file the entry that it
 * is a hard link to, or NULL. Returns a descriptor to write a new file's data to; or 0; or a
 * negated error number. Devices and pipes are left out. */
int layer_add(struct layer *layer, const char *name, mode_t mode, const char *target);

/* Takes out each "." and "..", and the slashes at both ends. */
void layer_clean_name(char *name);
