/* An examination in progress: what it works with, and what it has found.
 *
 * evidence/ reads the inputs and simulates loads, checks/ makes findings of what that shows, and
 * text.c and json.c print them. Nothing here reads this process's own environment. */
#pragma once

#include "doctor/fix.h"
#include "exec/launch.h"

/* A line of the tree of what will load. */
struct node {
    const char *name, *path, *release;
    struct loader_choice found;
    bool at_run_time, cuda;
    struct list hides;
    struct list children;
};

/* The command that `why` ran. */
struct command_result {
    const char *line;  /* for a shell */
    const char *title; /* for people */
    int status;        /* as from waitpid */
};

struct doctor {
    struct arena *arena;
    const struct environment *environment;
    struct launcher *launcher;
    struct machine *machine;
    struct sites sites;
    const struct command_result *command; /* or NULL */

    struct list trees, findings;
    struct list libraries;        /* the struct library that are in use */
    struct list covered, skipped; /* phrases: what was examined, and what was not */
    struct list probed;           /* the names that a program asked for, and did without */
    struct list unreadable;       /* messages about inputs that could not be examined */
    struct json_t *probe;         /* the probe's result, or NULL */

    struct list links;    /* for checks/shadowing.c */
    struct list absences; /* for checks/absence.c, as is the next */
    struct table reached;
    struct table reported, causes, examined, run_time_names, strings;
};

struct doctor *doctor_new(struct arena *arena, const struct environment *environment);

/* Adds a finding. One that has the kind and message of an earlier one is returned, but not listed;
 * the earlier one takes the graver severity. */
struct finding *doctor_add_finding(struct doctor *doctor, enum finding_kind kind,
                                   enum severity severity, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Call once the newest finding is complete. If an earlier one has this cause, the two become one,
 * and that is returned. */
struct finding *doctor_set_cause(struct doctor *doctor, struct finding *finding, const char *cause);

void doctor_cannot_read(struct doctor *doctor, const char *path, const char *cause);
void doctor_cover(struct doctor *doctor, const char *format, ...) PRINTF_LIKE(2, 3);
void doctor_skip(struct doctor *doctor, const char *format, ...) PRINTF_LIKE(2, 3);

/* Notes that a CUDA library is in use. The path may be NULL. */
void doctor_use(struct doctor *doctor, const char *path);

size_t doctor_count(const struct doctor *doctor, enum severity severity);

/* One script for all errors, and for the warnings too. */
const char *doctor_fix(const struct doctor *doctor);

/* A new process of an unknown program, started in the environment. */
struct resolver *doctor_any_program(struct doctor *doctor);

/* The parts of a decision in words; see log/words.h. The second is NULL for a miss. */
const char *doctor_reason(const struct doctor *doctor, const struct reason *reason);
const char *doctor_via(const struct doctor *doctor, const struct loader_choice *found);

static inline struct library *doctor_library(struct doctor *doctor, const char *path)
{
    return library_at(&doctor->launcher->inventory, path);
}

static inline const char *doctor_variable(const struct doctor *doctor, const char *name)
{
    return environment_get(doctor->environment->entries, name);
}
