/* Whether a repair would still work in a copy of the program's runfiles, on another machine. */
#pragma once

#include "policy/request.h"

/* True for a CUDA library that is not the driver's, not yet loaded, and no runfile. */
bool runfiles_scope_excludes(struct resolver *resolver, const struct request *request,
                             const struct elf_file *file);

/* The value of the answer's `undeclared`. */
bool runfiles_scope_lacks(struct resolver *resolver, const struct request *request,
                          enum reason_code fault, const struct answer *answer);
