/* Finding CUDA libraries in a tree of unknown shape, whose files and directories may be links. */
#pragma once

#include "places/query.h"

enum {
    TREESCAN_MAX_DEPTH = 64,
    TREESCAN_MAX_ENTRIES = 5000000
};

/* True for the name of a directory that tends to lead to libraries. */
bool treescan_is_likely(const char *name);

/* Reads all of a small tree, and only the likely directories of a large one. */
struct list treescan_quick(const struct place_query *query, const char *root);

/* Lists only directories that have others in them, and tries one name in the rest. */
struct list treescan_for_name(const struct place_query *query, const char *root, const char *name);

/* Finds nothing, with a warning, in a tree that is over the limit of entries. */
struct memo_entry treescan_whole(const struct place_query *query, const char *root);
