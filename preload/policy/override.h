/* What the user's rules make of a lookup. */
#pragma once

#include "policy/request.h"

/* Follows a redirect, keep or block rule, and fills in the answer. If the rule cannot be followed,
 * returns why and leaves the answer alone. */
const struct rejection *override_by_rule(struct resolver *resolver, const struct request *request,
                                         const struct found *found, const struct rule *rule,
                                         struct answer *answer);

/* A struct root for each search rule that applies, then for each entry of CUDARESOLVE_PATH. */
struct list override_roots(struct resolver *resolver, const struct request *request);

/* For a missing library that is not CUDA's: looks for its exact name where search rules say. */
struct answer override_by_search(struct resolver *resolver, const struct request *request);

/* Whether a repair would still work in a copy of the program's runfiles, on another machine. */

/* True for a CUDA library that is not the driver's, not yet loaded, and no runfile. */
bool runfiles_scope_excludes(struct resolver *resolver, const struct request *request,
                             const struct elf_file *file);

/* The value of the answer's `undeclared`. */
bool runfiles_scope_lacks(struct resolver *resolver, const struct request *request,
                          enum reason_code fault, const struct answer *answer);
