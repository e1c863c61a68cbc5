/* The lookups in JSON logs that bear on a verdict, by process.
 *
 * Memory follows the distinct lookups and the processes, not the lines. */
#pragma once

#include "doctor/evidence/rebuild.h"

#include <jansson.h>

/* One way in which a lookup went, in any number of processes. */
struct journal_entry {
    const char *name, *caller;
    const char *path;  /* the file that was loaded, or would have been with repairs; or NULL */
    const char *found; /* glibc's own choice; or NULL */
    const char *fault; /* the word for what is wrong with that; or NULL */
    const char *reason;
    struct libname wanted;
    bool needed, certain;
    bool repairable, repaired;
    struct picture *picture; /* of the first process; NULL if the log has none */
    bool seen;               /* for the use of a reader */
};

struct journal_visit {
    struct journal_entry *entry;
    size_t first,
        last;          /* numbers of the process's loads; a dlopen and its dependencies share one */
    const char *error; /* dlerror's text after it; "" if it failed without one; or NULL */
    bool retracted;
};

struct journal_process {
    struct list visits;
    size_t loads;
    struct journal_visit *latest;  /* of the last dlopen; NULL if that is not kept */
    const struct picture *picture; /* the last one */
};

struct journal {
    struct doctor *doctor;
    struct list processes;
    struct table process_keys, entry_keys, visit_keys;
    struct buf key;
    size_t lookups;
};

void journal_add(struct journal *journal, const json_t *record);

enum ending {
    ENDING_UNKNOWN,
    ENDING_WELL,
    ENDING_BADLY
};

/* Makes findings of the lookups that mattered. In evidence/log.c. */
void examine_journal(struct journal *journal, enum ending ending);
