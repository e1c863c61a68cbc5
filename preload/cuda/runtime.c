#include "cuda/runtime.h"

#include "cuda/driver.h"

enum {
    /* The runtime's own constants lie together. Further off, the names may be another's. */
    REACH = 256 * 1024
};

static bool take_offset(void *found, const char *match, uint64_t offset)
{
    (void)match;
    *(uint64_t *)found = offset;
    return true;
}

static bool take_name(void *context, const char *match, uint64_t offset)
{
    const struct driver_debut **newest = context;
    const struct driver_debut *debut =
        match[2] >= 'A' && match[2] <= 'Z' ? driver_debut_of(match) : NULL;
    (void)offset;
    *newest = debut && (!*newest || debut > *newest) ? debut : *newest;
    return false;
}

/* It holds the name of each function that the driver of its release has. */
struct release runtime_linked_into(struct arena *arena, const struct elf_file *file)
{
    const struct driver_debut *newest = NULL;
    uint64_t at = 0;
    if (file_search_part(arena, file->path, elf_constants(arena, file),
                         "driver version is insufficient", take_offset, &at))
        file_search_part(arena, file->path,
                         (struct file_part){at > REACH ? at - REACH : 0, (uint64_t)2 * REACH}, "cu",
                         take_name, &newest);
    return release_parse(newest ? newest->cuda : "", NULL);
}
