/* What a lock's program would load now, without the lock and without running. */
#pragma once

#include "exec/launch.h"
#include "lock/format.h"

/* These stand for the inherited value in a section's library path. The second is for a lock that
 * was made with none, and so could not see where the command puts it. It comes first, as the worst
 * case.
 */
#define FORECAST_INHERITED "$LD_LIBRARY_PATH"
#define FORECAST_PERHAPS_INHERITED FORECAST_INHERITED "?"

struct forecast {
    const struct lock_section *section;
    const char *tree;
    struct launch *launch;
    struct table objects; /* struct object, by path */
    struct list given;    /* the program and the preloads */
    struct list locked;   /* the struct object of each entry; NULL where there is none */
};

/* `tree` is absolute, or NULL. */
struct forecast *forecast_new(struct arena *arena, const struct environment *environment,
                              const struct lock_section *section, const char *tree);

/* The decision for the section's entry at an index; NULL if its requester is gone. */
const struct decision *forecast_entry(struct forecast *forecast, size_t index);

/* True if the loader's own search leads to a sound file. */
static inline bool forecast_is_plain(const struct decision *decision)
{
    return decision->found.file.path && !decision->fault;
}

/* True if that search leads to one of NVIDIA's stubs. The decision may be NULL. */
static inline bool forecast_is_stub(const struct decision *decision)
{
    return decision && reason_is(decision->fault, REASON_STUB);
}

/* True if a decision ends at the entry's file, or like it at none. */
bool forecast_agrees(const struct forecast *forecast, const struct lock_entry *entry,
                     const struct decision *decision);

/* The names that the program is linked against and that nothing in the lock answers to. */
struct list forecast_new_needs(const struct forecast *forecast);
