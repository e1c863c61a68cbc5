/* Paths as people would write them. */
#pragma once

#include "base/str.h"

/* The text with each "/./", "//" and "DIR/../" of its absolute paths taken out, where that leads to
 * the same file. */
const char *tidy_text(struct arena *arena, const char *text);

/* The path with the links in its directory resolved, but not its own. */
const char *tidy_path(struct arena *arena, const char *path);
