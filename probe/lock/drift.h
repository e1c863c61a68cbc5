/* What would load differently now than a lock says, and the report of that. */
#pragma once

#include "exec/environment.h"
#include "lock/format.h"

struct drift {
    const char *kind; /* as in the JSON */
    const char *program, *requester, *name;
    const char *locked, *now; /* files; either may be NULL */
    const char *reason;
};

struct drifts {
    struct list rebuilt; /* the paths of programs that have changed */
    struct list all;     /* struct drift */
    size_t checked;      /* loads */
    size_t files_only;   /* those of them whose lookup cannot be repeated */
    size_t of_node;      /* loads that are left out */
};

struct drifts drift_find(struct arena *arena, const struct environment *environment,
                         const char *path, const struct lock *lock);

void drift_print(struct arena *arena, const struct drifts *drifts, const char *path);
void drift_print_json(struct arena *arena, const struct drifts *drifts, const char *path);
