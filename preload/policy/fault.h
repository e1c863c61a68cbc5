/* Whether a copy is provably wrong for a request. Doubt counts as sound. */
#pragma once

#include "policy/request.h"

/* What is wrong with glibc's choice, a miss included; NULL if nothing is. */
const struct reason *fault_of_choice(struct resolver *resolver, const struct request *request,
                                     const struct found *found);

/* What is wrong with a CUDA library that would load; NULL if nothing is. */
const struct reason *fault_of_library(struct resolver *resolver, const struct request *request,
                                      struct library *library);
