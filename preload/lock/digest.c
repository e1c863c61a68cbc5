#include "lock/digest.h"

#include "base/sys.h"

enum {
    BLOCK = 16 * 1024,
    SAMPLES = 8,
    MAX_NOTE_SEGMENTS = 8
};

struct digest {
    int fd;
    uint64_t *words; /* room for a block, and a word more */
    uint64_t hash;
};

static void add_block(struct digest *digest, uint64_t offset, uint64_t size)
{
    long count = sys_pread(digest->fd, digest->words, size < BLOCK ? size : BLOCK, offset);
    size_t length = count > 0 ? (size_t)count : 0;
    memset((char *)digest->words + length, 0, sizeof *digest->words);
    for (size_t i = 0; i * sizeof *digest->words < length; i++) {
        digest->hash = (digest->hash ^ digest->words[i]) * 0x9e3779b97f4a7c15;
        digest->hash ^= digest->hash >> 29;
    }
}

static uint64_t digest_of(struct arena *arena, const struct elf_file *file, int fd, bool whole)
{
    uint64_t size = file->id.size;
    struct digest digest = {fd, arena_borrow(arena, BLOCK + sizeof *digest.words), size};
    whole |= size <= (uint64_t)SAMPLES * BLOCK;
    for (uint64_t at = 0; whole && at < size; at += BLOCK)
        add_block(&digest, at, BLOCK);
    for (uint64_t i = 0; !whole && i < SAMPLES; i++)
        add_block(&digest, (size - BLOCK) / (SAMPLES - 1) * i, BLOCK);
    for (size_t i = 0, notes = 0; !whole && i < file->segment_count; i++)
        if (file->segments[i].p_type == PT_NOTE && notes++ < MAX_NOTE_SEGMENTS)
            add_block(&digest, file->segments[i].p_offset, file->segments[i].p_filesz);
    arena_give_back(arena, digest.words);
    return digest.hash;
}

static void take_sample(struct arena *arena, struct elf_file *file, int fd)
{
    file->sample = digest_of(arena, file, fd, false);
}

struct elf_file *digest_sampled(struct machine *machine, const char *path)
{
    struct elf_file *known = table_get(&machine->files, path);
    if (known && known->sample)
        return known;
    struct elf_file *file = elf_read_and(machine->arena, path, take_sample);
    table_put(machine->arena, &machine->files, path, file);
    return file;
}

uint64_t digest_whole(struct arena *arena, struct elf_file *file)
{
    if (!file->whole) {
        int fd = arena_open(arena, file->path, 0);
        file->whole = digest_of(arena, file, fd, true);
        arena_close(arena, fd);
    }
    return file->whole;
}
