/* Whether a copy is provably wrong for a request. Doubt counts for glibc's choice, and against a
 * candidate of ours. */
#pragma once

#include "policy/request.h"

/* What is wrong with glibc's choice, a miss included; NULL if nothing is. */
const struct reason *fault_of_choice(struct resolver *resolver, const struct request *request,
                                     const struct found *found);

/* What is wrong with a CUDA library that would load; NULL if nothing is. */
const struct reason *fault_of_library(struct resolver *resolver, const struct request *request,
                                      struct library *library);

/* NULL unless a libcuda is too old for these CUDA majors. */
const struct reason *kernel_too_old(struct resolver *resolver, struct library *library,
                                    struct majors majors);

/* Why a file may not be loaded in answer to a request, by what holds for any library, CUDA or not;
 * NULL if it may. */
const struct reason *candidate_check_file(struct resolver *resolver, const struct request *request,
                                          const struct elf_file *file);

/* The same, with the CUDA policy added. */
const struct reason *candidate_check(struct resolver *resolver, const struct request *request,
                                     struct library *library);
