/* The outcome of one lookup, as a value. The hook acts on it; the log and the doctor print it. */
#pragma once

#include "base/list.h"

enum action {
    ACTION_KEEP,     /* glibc's choice stands */
    ACTION_MISSING,  /* glibc finds nothing, and that stands too */
    ACTION_REDIRECT, /* another file is loaded */
    ACTION_BLOCK,    /* the call is made to fail */
    ACTION_FAILED,   /* set by the hook: the file is there, and glibc refused it */
};

/* What is wrong with glibc's choice. */
enum fault {
    FAULT_NONE,
    FAULT_MISSING,
    FAULT_STUB,
    FAULT_BUILTINS,
    FAULT_FAMILY,
    FAULT_SYMBOLS,
    FAULT_DRIVER,
    FAULT_SCRIPT,
    FAULT_UNLOADABLE,
    FAULT_RULE, /* a rule could not be followed */
};

struct rejection {
    const char *path;
    const char *why;
};

static inline void rejection_add(struct arena *arena, struct list *rejected, const char *path,
                                 const char *why)
{
    struct rejection *rejection = ARENA_NEW(arena, struct rejection);
    *rejection = (struct rejection){path, why};
    list_add(arena, rejected, rejection);
}

struct decision {
    const char *name;
    const char *caller;
    bool needed; /* by DT_NEEDED, not asked of dlopen */
    bool cuda;

    const char *found; /* what glibc would take, or NULL */
    const char *via;   /* and through which path entry */
    enum fault fault;
    bool certain; /* the fault is no harmless question, and is worth a line by default */

    enum action action;
    const char *path;    /* what loads in the end, or NULL */
    const char *release; /* of that file, where it is known */
    const char *reason;
    struct list rejected; /* struct rejection */
};

/* Takes a redirect back, so that glibc's choice stands. */
static inline void decision_undo(struct decision *decision)
{
    decision->action = decision->found ? ACTION_KEEP : ACTION_MISSING;
    decision->path = decision->found;
    decision->release = NULL;
}

static inline bool decision_changes(const struct decision *decision)
{
    return decision->action == ACTION_REDIRECT || decision->action == ACTION_BLOCK;
}
