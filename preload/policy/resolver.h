/* What every part of the policy works with. */
#pragma once

#include "base/memo.h"
#include "loader/search.h"
#include "policy/rules.h"

struct resolver {
    struct arena *arena;
    struct process *process; /* the tools swap this, and keep the rest */
    const struct rules *rules;
    struct memo *memo;
    bool remember_choices; /* off in the tools, which want every rejected candidate each time */

    struct table copies, listings, globs;
    struct list warnings; /* limits that were met on the way */
};

/* The paths of the entries with CUDA names in a directory, sorted. */
struct list resolver_libraries_in(struct resolver *resolver, const char *dir);

/* Adds the paths under dir that match any of the patterns, which spaces separate. */
void resolver_glob(struct resolver *resolver, const char *dir, const char *patterns,
                   struct list *paths);

/* The value of a variable if it is an absolute path; otherwise NULL. */
const char *resolver_dir_variable(const struct resolver *resolver, const char *name);
