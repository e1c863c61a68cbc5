/* What the process was started with, and the set-up that waits for its first lookup. */
#pragma once

#include "log/settings.h"

struct start {
    struct settings settings;
    struct variables variables; /* as they were at start-up */
    const char *executed;       /* the path given to execve */
    const char *arguments[2];
    bool through_loader; /* started as "ld.so PROGRAM" */
};

/* Does the set-up if it is still to do. NULL if this call is to be left alone: the mode is off,
 * the process is privileged, or the set-up is under way. */
const struct start *start_get(void);
