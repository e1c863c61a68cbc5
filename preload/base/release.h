/* Dotted version numbers, such as 12.4 or 580.95.05. A zeroed release is unknown. */
#pragma once

#include "base/str.h"

enum {
    RELEASE_PARTS = 4
};

struct release {
    int part[RELEASE_PARTS];
    int count;
    char text[28]; /* as it was written, with any leading zeros */
};

/* Reads the number at the start of the text. If `end` is given, it is set to what follows. */
struct release release_parse(const char *text, const char **end);

/* Orders two releases by their first `parts` parts, as far as both are known. */
int release_compare(const struct release *a, const struct release *b, int parts);

/* The first `parts` parts; unknown if the release has fewer. */
struct release release_cut(const struct release *release, int parts);
