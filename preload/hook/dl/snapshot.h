/* The host process, described for the model. Take and use a snapshot only under with_loader_lock
 * and snapshot_guard. */
#pragma once

#include "hook/real.h"
#include "hook/start.h"
#include "lock/pins.h"

struct snapshot {
    struct resolver resolver;
    struct inventory inventory;
    unsigned number;
    struct list notices;
    struct object *caller;
    struct list preloads; /* the user's entries of LD_PRELOAD */
    size_t initial_count; /* how many of the objects came with the program */
    struct list
        generated; /* the names of the loaded groups and aliases, which are no objects here */
};

/* Returns NULL while the loader's list of objects cannot be trusted. With `fresh_namespace`, only
 * the program and the caller are described, and nothing counts as loaded. */
struct snapshot *snapshot_take(struct arena *arena, const struct start *start,
                               const struct link_map *caller, bool fresh_namespace);

/* One that is good enough for policy/triage.h to judge a load of this name. */
struct snapshot *snapshot_take_quick(struct arena *arena, const struct start *start,
                                     const struct link_map *caller, const char *name);

/* Has the snapshot's searches use the lock, if there is one. */
const struct pins *snapshot_use_lock(struct snapshot *snapshot, const struct start *start);

/* As arena_guard, for work that takes a snapshot. */
bool snapshot_guard(struct arena *arena, void (*work)(void *), void *context);

/* True if this thread has taken another since. The host's malloc, which glibc calls as it answers
 * our questions, may load libraries. */
bool snapshot_is_stale(const struct snapshot *snapshot);

/* The path of a loaded object. NULL if the pointer is none of the base namespace's. */
const char *snapshot_path_of(const struct start *start, const void *map);

Lmid_t snapshot_namespace_of(const struct link_map *map);
