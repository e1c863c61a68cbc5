/* An examination in progress: what it works with, and what it has found. */
#pragma once

#include "policy/plan.h"

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE
};

enum remedy {
    REMEDY_NONE,
    REMEDY_PRELOAD,
    REMEDY_RUN /* the fault comes before any preload runs */
};

struct finding {
    const char *id;
    enum severity severity;
    const char *message;
    struct list evidence;
    const char *fix; /* for a shell: commands, and advice as comments */
    enum remedy remedy;
    const char *library; /* the name that was looked up, or NULL */
    const char *repair;  /* the file that the library would load, or NULL */
};

/* A line of the tree of what will load. */
struct node {
    const char *name, *path, *release, *via;
    bool at_run_time, cuda;
    struct list hides;
    struct list children;
};

struct doctor {
    struct arena *arena;
    struct machine machine;
    struct resolver resolver;
    const char *library; /* the path of libcudaresolve.so, or NULL */
    struct list trees, findings;
    struct list unreadable; /* messages about inputs that could not be examined */
    struct list links;      /* struct link, for check_shadowing */
    struct table reported, examined, run_time_names;
    const char *probe_json, *probe_text;
};

struct doctor *doctor_new(struct arena *arena, const char *library);

/* Starts a new imagined process for the resolver; `program` may be NULL. */
struct process *doctor_imagine(struct doctor *doctor, const char *program);

/* Adds a finding. One that has the id and message of an earlier one is returned, but not listed. */
struct finding *doctor_find(struct doctor *doctor, const char *id, enum severity severity,
                            const char *format, ...) PRINTF_LIKE(4, 5);
void doctor_add_evidence(struct doctor *doctor, struct finding *finding, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Adds a command to the fix, or advice as a comment. */
void doctor_add_fix(struct doctor *doctor, struct finding *finding, const char *format, ...)
    PRINTF_LIKE(3, 4);
void doctor_add_advice(struct doctor *doctor, struct finding *finding, const char *format, ...)
    PRINTF_LIKE(3, 4);

void doctor_cannot_read(struct doctor *doctor, const char *path, const char *cause);
size_t doctor_count(const struct doctor *doctor, enum severity severity);

static inline const char *doctor_quote(struct doctor *doctor, const char *word)
{
    return str_shell_quote(doctor->arena, word);
}
