/* Running the loader from inside a host, which must not notice. */
#pragma once

#include "base/str.h"

/* What the program writes to standard output and error; NULL if it cannot be started, or does not
 * finish. `dir` is its working directory, or NULL. The host gets no SIGCHLD, its wait calls and its
 * debugger see no child, and its other threads' children inherit no descriptor. */
const char *capture_unseen(struct arena *arena, char *const *words, char *const *environment,
                           const char *dir);
