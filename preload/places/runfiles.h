/* Bazel's runfiles: where they are, and which CUDA libraries they hold. */
#pragma once

#include "places/query.h"

struct runfiles {
    const char *dir;      /* NULL if there is only a manifest */
    const char *manifest; /* NULL if there is only a tree */
};

/* Each pass costs more than the one before, and is made only if that found nothing. */
enum runfiles_pass {
    RUNFILES_QUICK,    /* all of a small tree; the likely directories of a large one */
    RUNFILES_MANIFEST, /* what the manifest lists, taken from the tree where it is there */
    RUNFILES_NAMED,    /* all of a large tree, for the very name that is wanted */
    RUNFILES_WHOLE,    /* all of a large tree */
    RUNFILES_PASSES
};

/* The struct runfiles that the process may be using, its own first. */
struct list runfiles_locate(const struct place_query *query);

/* The same, each as a struct root. */
void runfiles_roots(const struct place_query *query, struct list *roots);

/* The paths with CUDA names that a pass finds. They are remembered until
 * runfiles_forget_if_changed. */
struct list runfiles_libraries(const struct place_query *query, const struct runfiles *runfiles,
                               enum runfiles_pass pass);

/* True if an earlier lookup has searched them. */
bool runfiles_remembered(const struct place_query *query, const struct runfiles *runfiles);

/* Returns true if they have changed since they were searched. */
bool runfiles_forget_if_changed(const struct place_query *query, const struct runfiles *runfiles);

/* The place of a runfile, or of a directory of them; NULL if there is none. */
const char *runfiles_path(const struct place_query *query, const struct runfiles *runfiles,
                          const char *name);
