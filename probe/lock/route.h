/* The way from a command to its programs: the links and scripts that it went through. They are
 * locked too, as a change in them can lead to other libraries. */
#pragma once

#include "exec/environment.h"
#include "lock/format.h"

struct route {
    struct machine *machine;
    const struct environment *environment;
    const char *dir; /* the lock's, which is real */
    struct list lines;
};

/* For a file that was executed. `name` is what it was called; it may have been found on PATH. */
void route_add_start(struct route *route, const char *name, const char *path);

/* For an absolute path that the lock spells without the links in it. */
void route_add_link(struct route *route, const char *path);

/* For a program's $PWD. The links that lead to the command's own directory do not count. */
void route_add_directory(struct route *route, const char *path);

/* Where a link of the lock in `dir` leads now, and where it led; NULL for nowhere. */
const char *route_now(struct arena *arena, const struct environment *environment, const char *dir,
                      const struct lock_link *link);
const char *route_path(struct arena *arena, const char *dir, const char *spelled);
