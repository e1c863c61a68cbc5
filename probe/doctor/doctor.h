/* An examination in progress: what it works with, and what it has found.
 *
 * evidence/ reads the inputs and simulates loads, checks/ makes findings of what that shows, and
 * text.c and json.c print them. Nothing here reads this process's own environment. */
#pragma once

#include "doctor/fix.h"
#include "launch/launch.h"

/* A line of the tree of what will load. */
struct node {
    const char *name, *path, *release;
    struct loader_choice found;
    bool at_run_time, cuda;
    struct list hides;
    struct list children;
};

struct doctor {
    struct arena *arena;
    const struct environment *environment;
    struct launcher *launcher;
    struct machine *machine;
    struct list trees, findings;
    struct list unreadable; /* messages about inputs that could not be examined */
    struct list links;      /* for checks/shadowing.c */
    struct table reported, examined, run_time_names;
    struct json_t *probe; /* the probe's result, or NULL */
};

struct doctor *doctor_new(struct arena *arena, const struct environment *environment);

/* Adds a finding. One that has the kind and message of an earlier one is returned, but not listed;
 * the earlier one takes the graver severity. */
struct finding *doctor_add_finding(struct doctor *doctor, enum finding_kind kind,
                                   enum severity severity, const char *format, ...)
    PRINTF_LIKE(4, 5);

void doctor_cannot_read(struct doctor *doctor, const char *path, const char *cause);
size_t doctor_count(const struct doctor *doctor, enum severity severity);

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
