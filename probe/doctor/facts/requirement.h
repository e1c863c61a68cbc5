/* One Requires-Dist line of a wheel's metadata. */
#pragma once

#include "base/release.h"

struct requirement {
    const char *name;       /* normalised */
    const char *constraint; /* such as ">=9.1,<10"; may be empty */
    const char *extra;      /* the extra that it belongs to; or NULL */
    bool applies;           /* on this platform, given that extra */
};

struct requirement requirement_parse(struct arena *arena, const char *text);

/* A distribution's name in lower case, with hyphens. */
const char *requirement_name(struct arena *arena, const char *name);

/* False if no version that starts with the release meets the constraint. */
bool requirement_allows(struct arena *arena, const char *constraint, const struct release *release);
