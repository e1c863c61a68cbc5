/* What the process was started with, and the set-up that waits for its first lookup. */
#pragma once

#include "log/log.h"

#include <link.h>

struct start {
    struct settings settings;
    struct log *log;
    struct variables variables; /* as they were at start-up */
    const char *executed;       /* the path given to execve */
    const char *arguments[2];
    unsigned python_options;
    size_t page_size;
    const struct link_map *last_object; /* of those that came with the program */
    bool through_loader;                /* started as "ld.so PROGRAM" */
};

/* Does the set-up if it is still to do, with no system call unless a setting is bad. NULL if calls
 * are to be left alone: the mode is off, the process is privileged, or it does not run on glibc. */
const struct start *start_get(void);

/* The same without the set-up, for callers that only read the settings. */
const struct start *start_peek(void);

/* True for an object that came with the program, and for NULL. */
bool start_has_object(const struct start *started, const struct link_map *map);

/* For entry.S: the resolver that runs while this library is relocated. */
void (*start_at_relocation(void))(void);
