/* A real process, on paper again, so that its lookups can be judged as simulated ones are. */
#pragma once

#include "doctor/facts/facts.h"

struct process_record {
    const char *executable; /* NULL if it is unknown */
    struct list invoked_as;
    struct list objects; /* paths in load order, less the program */
    unsigned python_options;
    struct variables variables;
};

/* The process, less the objects that are one of the files in `without`. */
struct resolver *rebuild_process(struct facts *facts, const struct process_record *recorded,
                                 struct list without);

/* Decides on a name again. The caller is added to the process if it is not there. `taken` is the
 * copy that a repair is known to have taken, or NULL. */
const struct lookup *rebuild_lookup(struct resolver *resolver, const char *caller, const char *name,
                                    bool needed, const char *taken);
