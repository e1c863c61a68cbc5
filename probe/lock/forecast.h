/* What a lock's program would load now, without the lock and without running. */
#pragma once

#include "exec/launch.h"
#include "policy/lock.h"

/* Stands for the inherited value in a section's library path. */
#define FORECAST_INHERITED "$LD_LIBRARY_PATH"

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

/* True if a decision ends at the entry's file, or like it at none. */
bool forecast_agrees(const struct forecast *forecast, const struct lock_entry *entry,
                     const struct decision *decision);

/* The names that the program is linked against and that nothing in the lock answers to. */
struct list forecast_new_needs(const struct forecast *forecast);
