/* Getting a program that the host starts its own plan.
 *
 * This may run in the child of vfork, so it takes no lock and leaves no memory behind. A program
 * that needs a plan is started by way of `cudaresolve`, which makes one and then becomes it. */
#pragma once

#include "base/buf.h"

struct child {
    const char *path; /* what to execute; for `searches`, as execvp takes it */
    bool searches;
    char *const *environment;
    /* Starts a file as the host's own call would; returns what that call is to return. */
    int (*start)(const struct child *child, const char *path, char *const *environment);
    const void *call; /* for `start` */
    bool returns;     /* even when it succeeds */
};

/* Returns what `start` does. If the program cannot be started, the last call of that has the
 * host's own path, so that the error is its own. */
int child_start(const struct child *child);

/* True if children get plans. */
bool child_is_watched(void);

/* For system and popen, which give the shell the host's environment. If the library is not in that,
 * adds to `wrapped` a command that lends it; `wrapped` is otherwise left empty. */
void child_wrap_command(struct buf *wrapped, const char *command, char *const *environment);
