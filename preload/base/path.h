/* File names: taking them apart, resolving their links, and asking who could have planted them. */
#pragma once

#include "base/str.h"

#include <linux/limits.h>
#include <sys/types.h>

const char *path_base(const char *path);
char *path_dir(struct arena *arena, const char *path);
char *path_join(struct arena *arena, const char *dir, const char *name);

/* Joins a relative path to the working directory; NULL if there is none. */
const char *path_absolute(struct arena *arena, const char *path);

/* The nearest of a path's directories, or the path itself, whose name matches; or NULL. */
char *path_ancestor(struct arena *arena, const char *path, const char *patterns);

bool path_exists(const char *path);
bool path_is_dir(const char *path);
bool path_is_under(const char *path, const char *dir);

/* The path with every link resolved; NULL if it leads nowhere. */
const char *path_real(struct arena *arena, const char *path);

/* The path with the links in its directory resolved, but not its own. */
const char *path_with_real_dir(struct arena *arena, const char *path);

/* The path without any "/./", "//" or "DIR/../" that it can do without. NULL stays NULL. */
const char *path_tidy(struct arena *arena, const char *path);

/* True if the path passes through an entry, in a directory that anyone can write to, that belongs
 * to none of root, the user and `owner`. */
bool path_is_planted(struct arena *arena, const char *path, uid_t owner);

/* True if the path follows a link that belongs to neither root nor the user. Never unwinds. */
bool path_has_foreign_link(struct arena *arena, const char *path);
