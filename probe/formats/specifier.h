/* Python's versions and version specifiers, as PEP 440 defines them. A constraint is such as
 * ">=9.1,<10", and may be empty. */
#pragma once

#include "base/release.h"

enum truth {
    TRUTH_NO,
    TRUTH_YES,
    TRUTH_UNKNOWN
};

/* Unknown if either is malformed. Pre-releases count, as they do for what is installed. */
enum truth specifier_holds(struct arena *arena, const char *constraint, const char *version);

/* The highest version that the constraint may lead an installer to; NULL if it allows none. */
const char *specifier_highest(struct arena *arena, const char *constraint);

/* True if the version is too low for the constraint, rather than too high. */
bool specifier_wants_later(struct arena *arena, const char *constraint, const char *version);

/* The version without any "+cpu" or the like. */
const char *specifier_public(struct arena *arena, const char *version);
