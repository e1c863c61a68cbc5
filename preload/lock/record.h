/* The raw material of a lock: a line for each load, which `cudaresolve lock` reads afterwards.
 *
 * Its fields, escaped as a lock's: needed, opened, started or directory; the program, its tree, its
 * LD_LIBRARY_PATH, the requester, the name, the file if there is one, and the working directory. */
#pragma once

#include "log/log.h"
#include "policy/plan.h"

/* How a program was started. Any pointer may be NULL. */
struct record_start {
    const char *name, *executed; /* its first argument, and the path that was given to execve */
    char *const *arguments;
    const char *directory; /* $PWD */
    struct list preloads;  /* the user's */
};

/* The objects that the program started with. */
void record_start(struct log *log, struct process *process, const struct record_start *start);

/* What a plan will load, or else what it misses. */
void record_plan(struct log *log, struct process *process, const struct plan *plan);
