/* Directory listings and globs. A directory is read again only after it has changed. */
#pragma once

#include "base/memo.h"

struct listings {
    struct arena *arena;
    struct memo *memo;  /* outlives the arena; may be NULL */
    struct table known; /* what was checked or read during the arena's life */
};

typedef bool listing_filter(const char *pattern, const char *name);

/* The sorted paths of the entries that pass the filter. `pattern` goes to the filter, and must
 * tell it apart from other filters. The list is shared: do not change it. */
struct list listing_filtered(struct listings *listings, const char *dir, listing_filter *filter,
                             const char *pattern);

/* Adds the existing paths under dir that match the relative patterns, which spaces separate.
 * The matches of each pattern are sorted. */
void listing_glob(struct listings *listings, const char *dir, const char *patterns,
                  struct list *paths);
