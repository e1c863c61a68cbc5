#include "loader/ldcache.h"

#include "loader/elf.h"

#define OLD_MAGIC "ld.so-1.7.0"
#define NEW_MAGIC "glibc-ld.so.cache1.1"

#define HOST_FLAGS (ELF_MODEL_IS_X86 ? 0x0303 : 0x0a03)

enum {
    OLD_HEADER_SIZE = 16,
    OLD_ENTRY_SIZE = 12,
    NEW_HEADER_SIZE = 48,
    NEW_ENTRY_SIZE = 24,
    EXTENSION_SECTION_SIZE = 16,
    EXTENSION_TAG_LEVELS = 1,
    MAX_EXTENSION_SECTIONS = 16,
};
#define EXTENSION_MAGIC 0xeaa42174U

struct span {
    const char *bytes;
    size_t size;
};

static uint32_t word(struct span span, uint64_t offset)
{
    uint32_t value = 0;
    if (offset < span.size && span.size - offset >= sizeof value)
        memcpy(&value, span.bytes + offset, sizeof value);
    return value;
}

static const char *string(struct span span, uint64_t offset)
{
    return offset < span.size ? span.bytes + offset : NULL;
}

static const char *level_name(struct span cache, uint32_t index)
{
    uint64_t extension = word(cache, 32);
    if (!extension || word(cache, extension) != EXTENSION_MAGIC)
        return "";
    for (uint64_t i = 0; i < word(cache, extension + 4) && i < MAX_EXTENSION_SECTIONS; i++) {
        uint64_t section = extension + 8 + i * EXTENSION_SECTION_SIZE;
        if (word(cache, section) != EXTENSION_TAG_LEVELS || index >= word(cache, section + 12) / 4)
            continue;
        const char *name = string(cache, word(cache, word(cache, section + 8) + index * 4UL));
        return name ? name : "";
    }
    return "";
}

/* Both formats start an entry with its flags, name and path. */
static struct list read_entries(struct arena *arena, struct span table, size_t entry_size,
                                struct span strings)
{
    size_t count = table.size / entry_size;
    struct ldcache_entry *next = arena_scratch(arena, count * sizeof *next);
    struct list entries = {arena_scratch(arena, count * sizeof(void *)), 0, count};
    for (size_t at = 0; at < count * entry_size; at += entry_size) {
        *next = (struct ldcache_entry){.name = string(strings, word(table, at + 4)),
                                       .path = string(strings, word(table, at + 8))};
        if (word(table, at) != HOST_FLAGS || !next->name || !next->path)
            continue;
        if (entry_size == NEW_ENTRY_SIZE) {
            uint32_t low = word(table, at + 16);
            uint32_t high = word(table, at + 20);
            if (high >> 30 == 1) /* bit 62 alone marks the index of a level */
                next->level = level_name(strings, low);
            else
                next->legacy = low || high;
        }
        entries.items[entries.count++] = next++;
    }
    return entries;
}

struct list ldcache_parse(struct arena *arena, const char *bytes, size_t size)
{
    struct span cache = {bytes, size};
    if (str_after(bytes, OLD_MAGIC)) {
        uint64_t table_size = (uint64_t)word(cache, 12) * OLD_ENTRY_SIZE;
        uint64_t end = OLD_HEADER_SIZE + table_size;
        uint64_t start = (end + 7) & ~7UL;
        if (end > size)
            return (struct list){0};
        if (start > size || !str_after(bytes + start, NEW_MAGIC))
            return read_entries(arena, (struct span){bytes + OLD_HEADER_SIZE, table_size},
                                OLD_ENTRY_SIZE, (struct span){bytes + end, size - end});
        cache = (struct span){bytes + start, size - start};
    }
    uint64_t table_size = (uint64_t)word(cache, 20) * NEW_ENTRY_SIZE;
    if (!str_after(cache.bytes, NEW_MAGIC) || NEW_HEADER_SIZE + table_size > cache.size)
        return (struct list){0};
    return read_entries(arena, (struct span){cache.bytes + NEW_HEADER_SIZE, table_size},
                        NEW_ENTRY_SIZE, cache);
}
