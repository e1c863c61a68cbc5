#include "loader/reader.h"

#include "base/sys.h"

static bool open_with(struct reader *reader, struct arena *arena, const char *path, uint64_t size,
                      size_t block)
{
    *reader = (struct reader){
        .arena = arena, .fd = arena_open(arena, path, 0), .size = size, .block = block};
    char *bytes = arena_borrow(arena, READER_BLOCKS * block);
    for (size_t i = 0; i < READER_BLOCKS; i++)
        reader->blocks[i].bytes = bytes + i * block;
    return reader->fd >= 0;
}

bool reader_open(struct reader *reader, struct arena *arena, const char *path, uint64_t size)
{
    return open_with(reader, arena, path, size, READER_BLOCK);
}

bool reader_open_for_tables(struct reader *reader, struct arena *arena, const char *path,
                            uint64_t size)
{
    return open_with(reader, arena, path, size, READER_TABLE_BLOCK);
}

void reader_close(struct reader *reader)
{
    arena_give_back(reader->arena, reader->blocks[0].bytes);
    arena_close(reader->arena, reader->fd);
}

/* The bytes at an offset, and how many of them are at hand; NULL past the end. */
static const char *view(struct reader *reader, uint64_t offset, size_t *available)
{
    if (offset >= reader->size)
        return NULL;
    size_t i = 0;
    while (i < READER_BLOCKS && (offset < reader->blocks[i].start ||
                                 offset - reader->blocks[i].start >= reader->blocks[i].length))
        i++;
    if (i == READER_BLOCKS) {
        i = reader->turn++ % READER_BLOCKS;
        uint64_t start = reader->block == READER_BLOCK ? offset : offset - offset % reader->block;
        long count = sys_pread(reader->fd, reader->blocks[i].bytes, reader->block, start);
        reader->blocks[i].start = start;
        reader->blocks[i].length = count > 0 ? (size_t)count : 0;
        if (offset - start >= reader->blocks[i].length)
            return NULL;
    }
    size_t skip = offset - reader->blocks[i].start;
    *available = reader->blocks[i].length - skip;
    return reader->blocks[i].bytes + skip;
}

bool reader_get(struct reader *reader, uint64_t offset, void *out, size_t size)
{
    for (size_t done = 0, count = 0; done < size; done += count) {
        const char *bytes = view(reader, offset + done, &count);
        if (!bytes) {
            memset(out, 0, size);
            return false;
        }
        count = count < size - done ? count : size - done;
        memcpy((char *)out + done, bytes, count);
    }
    return true;
}

char *reader_string(struct reader *reader, uint64_t offset)
{
    for (size_t length = 0, count = 0; length < READER_MAX_STRING; length += count) {
        const char *bytes = view(reader, offset + length, &count);
        if (!bytes)
            return NULL;
        const char *end = memchr(bytes, '\0', count);
        if (end) {
            length += (size_t)(end - bytes);
            char *string = arena_scratch(reader->arena, length + 1);
            string[length] = '\0';
            return reader_get(reader, offset, string, length) ? string : NULL;
        }
    }
    return NULL;
}

bool reader_string_equals(struct reader *reader, uint64_t offset, const char *string)
{
    size_t size = strlen(string) + 1;
    for (size_t done = 0, count = 0; done < size; done += count) {
        const char *bytes = view(reader, offset + done, &count);
        count = count < size - done ? count : size - done;
        if (!bytes || memcmp(bytes, string + done, count) != 0)
            return false;
    }
    return true;
}
