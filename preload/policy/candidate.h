/* Whether a file may be loaded in answer to a request. Doubt counts against it. */
#pragma once

#include "policy/request.h"

/* Why the file may not, by what holds for any library, CUDA or not; NULL if it may. */
const struct reason *candidate_check_file(struct resolver *resolver, const struct request *request,
                                          const struct elf_file *file);

/* The same, with the CUDA policy added. */
const struct reason *candidate_check(struct resolver *resolver, const struct request *request,
                                     struct library *library);
