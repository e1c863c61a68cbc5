/* Running a tool, such as nvcc, and reading what it prints. Nothing is run in another root. */
#pragma once

#include "base/arena.h"

struct tool_result {
    const char *output; /* NULL if it cannot be started, or takes too long */
    bool succeeded;
};

/* `words` is its argument vector. `environment` may be NULL, for an empty one. */
struct tool_result tool_run(struct arena *arena, const char *const *words, char *const *environment,
                            bool with_errors, int seconds);

/* A symbol as it is in the source, if c++filt is on the search path. Only the first few symbols of
 * a report get that, as each takes a process. */
const char *tool_demangle(struct arena *arena, const char *symbol, const char *search);
