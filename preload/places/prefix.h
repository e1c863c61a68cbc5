/* Installation prefixes: conda, venvs, bundled applications, toolkits, the HPC SDK and Spack. */
#pragma once

#include "places/query.h"

/* The prefix that a file is installed in; NULL for none, and for the system's own. */
const char *prefix_holding(struct arena *arena, const char *path);

/* The directories in which a prefix keeps libraries. */
struct list prefix_library_dirs(struct machine *machine, const char *prefix);

/* What was installed to go with the requester, the program or a loaded CUDA library: the same
 * release of the HPC SDK's other parts, or a Spack package's dependencies. */
void prefix_companion_roots(const struct place_query *query, struct list *roots);

/* The prefixes that hold the requester and the program. */
void prefix_own_roots(const struct place_query *query, struct list *roots);

/* Those that the variables of ROLE_PREFIX name, each with its companions. */
void prefix_variable_roots(const struct place_query *query, struct list *roots);

/* The toolkits that no variable names: that of the nvcc on PATH, then the default ones. */
void prefix_default_roots(const struct place_query *query, struct list *roots);

/* The paths of the toolkits at hand, starting with those that the process has libraries from. */
struct list prefix_toolkits(const struct place_query *query);
