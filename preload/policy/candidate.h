/* Whether a file may be loaded in answer to a request. Doubt counts against it. */
#pragma once

#include "policy/fault.h"

/* What holds for any library, CUDA or not. Returns why the file does not fit, or NULL. */
const char *fit_any_library(struct resolver *resolver, const struct request *request,
                            const struct elf_file *file);

/* Adds the CUDA policy to that. Returns why the copy does not fit, or NULL. */
const char *fit_cuda_library(struct resolver *resolver, const struct request *request,
                             struct copy *copy);
