#include "base/table.h"

#include <string.h>

#define HASH_NONFATAL_OOM 1
#define uthash_malloc(size) arena_try(arena, size)
#define uthash_free(memory, size) ((void)0)
#include <uthash.h>

struct table_entry {
    UT_hash_handle hh;
    const void *value;
    char key[];
};

static struct table_entry *find(const struct table *table, const char *key)
{
    struct table_entry *entry = NULL;
    HASH_FIND_STR(table->entries, key, entry);
    return entry;
}

void *table_get(const struct table *table, const char *key)
{
    const struct table_entry *entry = find(table, key);
    return entry ? (void *)entry->value : NULL;
}

bool table_try_put(struct arena *arena, struct table *table, const char *key, const void *value)
{
    struct table_entry *entry = find(table, key);
    if (entry) {
        entry->value = value;
        return true;
    }
    size_t length = strlen(key);
    entry = arena_try(arena, sizeof *entry + length + 1);
    if (!entry)
        return false;
    entry->value = value;
    memcpy(entry->key, key, length + 1);
    HASH_ADD_KEYPTR(hh, table->entries, entry->key, (unsigned)length, entry);
    return entry->hh.tbl != NULL;
}

void table_put(struct arena *arena, struct table *table, const char *key, const void *value)
{
    if (!table_try_put(arena, table, key, value))
        arena_exhausted(arena);
}

bool table_first_time(struct arena *arena, struct table *table, const char *key)
{
    if (find(table, key))
        return false;
    table_put(arena, table, key, table);
    return true;
}
