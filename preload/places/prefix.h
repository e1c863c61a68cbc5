/* Installation prefixes: conda, venvs, bundled applications, toolkits, the HPC SDK and Spack. */
#pragma once

#include "policy/resolver.h"

/* The prefix that a file is installed in; NULL for none, and for the system's own. */
const char *prefix_holding(struct resolver *resolver, const char *path);

/* Where a prefix keeps libraries. */
struct list prefix_library_dirs(struct resolver *resolver, const char *prefix);

/* The directories of other prefixes that were installed to go with this path: the same release
 * of the HPC SDK's other parts, or a Spack package's dependencies. */
struct list prefix_companion_dirs(struct resolver *resolver, const char *path);
