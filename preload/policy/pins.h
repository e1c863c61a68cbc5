/* What a lock says of one program, as answers that come ahead of the loader's search.
 *
 * A pinned file is treated as if a corrected search path had led to it, so rules and repairs apply
 * to it as to any other. */
#pragma once

#include "base/notice.h"
#include "loader/search.h"

struct pins {
    const char *lock;  /* its path; NULL if there is none */
    const char *error; /* why it cannot be used; or NULL */
    bool has_program;
    bool strict;
    uid_t owner;
    struct table by_name;
};

/* Reads CUDARESOLVE_LOCK. The result is in `arena`, which may outlive the process's own. */
struct pins pins_load(struct arena *arena, struct process *process);

/* Has the process's searches use them. `notices` gets one for the lock if it cannot be used, and
 * one for each file that is gone or changed. */
void pins_attach(const struct pins *pins, struct process *process, struct list *notices);
