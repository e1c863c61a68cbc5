#include "base/memo.h"

#include <string.h>

enum {
    MAX_BYTES = 4 * 1024 * 1024
};

const struct list *memo_get(const struct memo *memo, const char *key)
{
    return table_get(&memo->table, key);
}

void memo_put(struct memo *memo, const char *key, struct list strings)
{
    size_t size = sizeof(struct list) + strings.count * sizeof(void *);
    LIST_EACH (const char, string, strings)
        size += strlen(string) + 1;
    struct list *copy = arena_try(&memo->arena, size);
    if (!copy)
        return;
    *copy = (struct list){.items = (void **)(copy + 1), .room = strings.count};
    char *at = (char *)(copy->items + strings.count);
    LIST_EACH (const char, string, strings) {
        size_t length = strlen(string) + 1;
        copy->items[copy->count++] = memcpy(at, string, length);
        at += length;
    }
    table_try_put(&memo->arena, &memo->table, key, copy);
}

void memo_trim(struct memo *memo)
{
    if (memo->arena.mapped > MAX_BYTES) {
        arena_release(&memo->arena);
        memo->table = (struct table){0};
    }
}
