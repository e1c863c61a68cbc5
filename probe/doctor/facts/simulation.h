/* Loading files on paper, with the library's own planner. */
#pragma once

#include "doctor/facts/lookups.h"

/* `command` may be a script. `host` is the program that opens the library, or NULL for an unknown
 * one. */
void simulate_program(struct facts *facts, const char *command, enum source source);
void simulate_library(struct facts *facts, const char *host, const char *path, enum source source);
void simulate_names(struct facts *facts, struct list names);

/* Does again what a real process did, with these variables. */
void simulate_run(struct facts *facts, const struct run *run, const struct variables *variables);

struct trial {
    size_t missing;              /* CUDA libraries of which there is no copy, less the driver */
    const struct lookup *add_on; /* one of them that programs commonly do without; or NULL */
};

/* Loads a library on paper, and adds nothing to the facts. */
struct trial simulate_quietly(struct facts *facts, const char *host, const char *path);
