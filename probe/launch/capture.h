/* Running a tool, such as nvcc, and reading what it prints. */
#pragma once

#include "base/str.h"

/* NULL if the tool cannot be started, or takes longer than `seconds`. `words` is its argument
 * vector. */
const char *capture(struct arena *arena, char *const *words, char *const *environment,
                    bool with_errors, int seconds);
