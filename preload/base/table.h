/* A hash table from strings to pointers, in an arena. A zeroed table is empty. */
#pragma once

#include "base/arena.h"

struct table {
    struct table_entry *entries;
};

void *table_get(const struct table *table, const char *key);

/* Copies the key. Returns false, with the table unchanged, if there is no memory. */
bool table_try_put(struct arena *arena, struct table *table, const char *key, const void *value);
void table_put(struct arena *arena, struct table *table, const char *key, const void *value);

/* Uses the table as a set: true the first time that it sees the key. */
bool table_first_time(struct arena *arena, struct table *table, const char *key);
