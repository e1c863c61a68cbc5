/* Running a tool, such as nvcc, and reading what it prints. */
#pragma once

#include "base/str.h"

/* NULL if the tool cannot be started, or takes longer than `seconds`. `words` is its argument
 * vector. */
const char *capture(struct arena *arena, char *const *words, char *const *environment,
                    bool with_errors, int seconds);

/* True if the tool exits with 0. What it prints is dropped. */
bool capture_succeeds(struct arena *arena, char *const *words, int seconds);
