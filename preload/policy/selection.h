/* Selecting the right copy of a CUDA library from the places where one may be. */
#pragma once

#include "policy/request.h"

/* A redirect to the nearest copy that fits; otherwise ACTION_KEEP with BASIS_NO_COPY or BASIS_TIE.
 * `fault` is what is wrong with glibc's own choice. */
struct answer selection_make(struct resolver *resolver, const struct request *request,
                             enum reason_code fault);
