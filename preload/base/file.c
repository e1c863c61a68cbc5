#include "base/file.h"

#include "base/sys.h"

#include <errno.h>

enum {
    BLOCK_SIZE = 60 * 1024
};

/* Opening a FIFO or a device has effects of its own, so look first. */
static int open_regular(struct arena *arena, const char *path, uint64_t limit, uint64_t *size)
{
    struct stat status;
    int result = sys_stat(path, &status);
    *size = (uint64_t)status.st_size;
    if (result < 0)
        return result;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -FILE_NOT_REGULAR;
    return *size > limit ? -EFBIG : arena_open(arena, path, 0);
}

struct file_data file_read(struct arena *arena, const char *path, size_t limit)
{
    uint64_t size;
    int fd = open_regular(arena, path, limit, &size);
    if (fd < 0)
        return (struct file_data){.error = -fd};
    /* Files in /proc claim to be empty, so the size is only a first guess. */
    size_t room = size ? size + 1 : 4096;
    struct file_data data = {.bytes = arena_scratch(arena, room + 1)};
    long count;
    while ((count = sys_pread(fd, data.bytes + data.size, room - data.size, data.size)) > 0) {
        data.size += (size_t)count;
        if (data.size > limit) {
            count = -EFBIG;
            break;
        }
        if (data.size == room) {
            room *= 2;
            data.bytes = memcpy(arena_scratch(arena, room + 1), data.bytes, data.size);
        }
    }
    arena_close(arena, fd);
    data.bytes[data.size] = '\0';
    return count < 0 ? (struct file_data){.error = (int)-count} : data;
}

bool file_search(struct arena *arena, const char *path, const char *needle,
                 file_match_visitor *visit, void *context)
{
    return file_search_part(arena, path, (struct file_part){0, UINT64_MAX}, needle, visit, context);
}

bool file_search_part(struct arena *arena, const char *path, struct file_part part,
                      const char *needle, file_match_visitor *visit, void *context)
{
    uint64_t size;
    int fd = open_regular(arena, path, UINT64_MAX, &size);
    if (fd < 0)
        return false;
    char *block = arena_borrow(arena, BLOCK_SIZE + FILE_MATCH_SIZE + 1);
    size_t length = strlen(needle);
    size = part.start < size ? size - part.start : 0;
    size = part.size < size ? part.size : size;
    uint64_t blocks = (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
    bool found = false;
    for (uint64_t i = 0; i < blocks && !found; i++) {
        uint64_t start = (i % 2 ? i / 2 : blocks - 1 - i / 2) * BLOCK_SIZE;
        size_t span = size - start < BLOCK_SIZE ? size - start : BLOCK_SIZE;
        long count = sys_pread(fd, block, span + FILE_MATCH_SIZE, part.start + start);
        if (count < (long)span)
            break;
        memset(block + count, 0, span + FILE_MATCH_SIZE + 1 - (size_t)count);
        const char *stop = block + span + length - 1;
        for (const char *at = block;
             !found && (at = memmem(at, (size_t)(stop - at), needle, length)); at++)
            found = !visit || visit(context, at, part.start + start + (uint64_t)(at - block));
    }
    arena_give_back(arena, block);
    arena_close(arena, fd);
    return found;
}

static bool visit_line(file_line_visitor *visit, void *context, char *line, char *end)
{
    if (end > line && end[-1] == '\r')
        end--;
    *end = '\0';
    return visit(context, line, (size_t)(end - line));
}

int file_each_line(struct arena *arena, const char *path, uint64_t limit, file_line_visitor *visit,
                   void *context)
{
    uint64_t size;
    int fd = open_regular(arena, path, limit, &size);
    if (fd < 0)
        return -fd;
    char *block = arena_borrow(arena, FILE_MAX_LINE + 1);
    size_t held = 0;
    long count = 0;
    bool more = true;
    for (uint64_t offset = 0;
         more && (count = sys_pread(fd, block + held, FILE_MAX_LINE - held, offset)) > 0;) {
        offset += (uint64_t)count;
        char *line = block;
        char *stop = block + held + count;
        for (char *end; more && (end = memchr(line, '\n', (size_t)(stop - line))); line = end + 1)
            more = visit_line(visit, context, line, end);
        held = (size_t)(stop - line);
        memmove(block, line, held);
    }
    int error = !more ? 0 : held == FILE_MAX_LINE ? ENAMETOOLONG : (int)-count;
    if (more && held && !error)
        visit_line(visit, context, block, block + held);
    arena_give_back(arena, block);
    arena_close(arena, fd);
    return error;
}

struct file_id file_id_of(const struct stat *status)
{
    return (struct file_id){status->st_dev, status->st_ino, (uint64_t)status->st_size,
                            (uint64_t)status->st_ctim.tv_sec * 1000000000 +
                                (uint64_t)status->st_ctim.tv_nsec};
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return sys_stat(a, &first) == 0 && sys_stat(b, &second) == 0 &&
           file_id_same(file_id_of(&first), file_id_of(&second));
}

const char *file_error_text(int error)
{
    if (error == EISDIR)
        return "it is a directory";
    return error == FILE_NOT_REGULAR ? "it is not a regular file" : str_error(error);
}
