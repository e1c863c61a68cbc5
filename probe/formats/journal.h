/* The lookups in JSON logs that bear on a verdict, by process.
 *
 * Memory follows the distinct lookups and the processes, not the lines. */
#pragma once

#include "base/table.h"
#include "base/variables.h"
#include "cuda/catalogue.h"
#include "cuda/decision.h"
#include "formats/calls.h"

#include <jansson.h>

/* What a log has of a process: enough to build it again on paper. */
struct process_record {
    const char *executable; /* NULL if it is unknown */
    struct list invoked_as;
    struct list objects; /* paths in load order, less the program */
    unsigned python_options;
    struct variables variables;
};

/* One way in which a lookup went, in any number of processes. */
struct journal_entry {
    const char *name, *caller;
    const char *path;  /* the file that was loaded, or would have been with repairs; or NULL */
    const char *found; /* glibc's own choice; or NULL */
    const struct reason *fault; /* what is wrong with that; or NULL */
    bool has_cause;             /* the record has all the fields of that, not just its kind */
    const char *reason;         /* in words */
    struct libname wanted;
    bool needed, certain;
    bool loads_nothing; /* it only asks whether the library is loaded */
    bool repairable, repaired;
    struct process_record *recorded; /* of the first process; NULL if the log has none */
};

struct journal_visit {
    struct journal_entry *entry;
    size_t first, last;  /* numbers of loads; a dlopen and its dependencies share one */
    const char *error;   /* dlerror's text after it; "" if it failed without one; or NULL */
    const char *unbound; /* its first on an undefined symbol, which may be dlsym's; or NULL */
    bool retracted;
    const struct process_label *label;
};

struct journal_process {
    struct process_label *label; /* the last, as it may have run several programs */
    struct list visits;
    size_t loads;
    struct call_history calls;
    struct journal_visit *latest;          /* of the last dlopen; NULL if that is not kept */
    const struct process_record *recorded; /* the last one */
};

struct started_program {
    const char *path;
    const struct process_record *recorded;
    struct list arguments; /* only for nvcc */
};

struct failed_child {
    const char *name;
    int status; /* 0 if it could not be started */
};

struct journal {
    struct arena *arena;
    const struct variables *variables; /* stand for those that a log does not have */
    struct list processes;
    struct table known; /* those, and all that is kept once */
    size_t lookups;
    bool keeps_all;        /* every dlopen is a visit, and not only those of CUDA or that fail */
    struct list started;   /* struct started_program, each once */
    struct list failed;    /* struct failed_child, each once */
    struct list unwatched; /* phrases for the programs whose work may not be here */
    struct list losses;    /* sentences for records that are lost */
};

/* Less the command itself, and those that were started after all, from another directory. */
struct list journal_failed_children(const struct journal *journal, const char *command);

/* A log_visitor for a struct journal. */
bool journal_add(void *context, const json_t *record);
