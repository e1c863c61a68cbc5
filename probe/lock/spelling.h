/* How a lock writes a path, so that it still holds in a moved copy. */
#pragma once

#include "base/str.h"
#include "base/table.h"

struct spelling {
    struct arena *arena;
    const char *tree;      /* a real path; or NULL */
    struct table runfiles; /* the paths of the libraries in them, by the files' identities */
};

/* `program` is absolute. */
struct spelling spelling_new(struct arena *arena, const char *tree, const char *program);

/* "./" and a path in the tree; or an absolute one. */
const char *spelling_of(const struct spelling *spelling, const char *path);

/* The start of the path that leads to the tree through a link; or NULL. */
const char *spelling_entrance(const struct spelling *spelling, const char *path);

/* The way from one real directory to another; or the other, if all they share is the root. */
const char *spelling_between(struct arena *arena, const char *from, const char *to);
