/* Reading files and directories.
 *
 * Files are read, never mapped: a mapped file that shrinks would send the host SIGBUS. */
#pragma once

#include "base/path.h"

#include <sys/stat.h>

/* Which file something is, and in which state. A zeroed one stands for no file. */
struct file_id {
    uint64_t device, inode, size;
    uint64_t changed; /* its ctime, in nanoseconds */
};

struct file_id file_id_of(const struct stat *status);

static inline bool file_id_same(struct file_id a, struct file_id b)
{
    return a.device == b.device && a.inode == b.inode;
}

static inline bool file_id_unchanged(struct file_id a, struct file_id b)
{
    return file_id_same(a, b) && a.size == b.size && a.changed == b.changed;
}

/* True if both paths lead to one file or directory. */
bool file_is_same(const char *a, const char *b);

/* The functions below give errno's numbers, and this one for a FIFO, a socket or a device. */
enum {
    FILE_NOT_REGULAR = 4096
};

const char *file_error_text(int error);

struct file_data {
    char *bytes; /* followed by a NUL; NULL on failure */
    size_t size;
    int error; /* EFBIG if the file is over the limit */
};

/* Reads a whole regular file. */
struct file_data file_read(struct arena *arena, const char *path, size_t limit);

/* Calls visit with each place where `needle` occurs, until it returns true. It works
 * from both ends inwards, as a large library has its strings near one of them. FILE_MATCH_SIZE
 * bytes are readable there, and a NUL follows them at the latest. */
enum {
    FILE_MATCH_SIZE = 256
};
typedef bool file_match_visitor(void *context, const char *match, uint64_t offset);
bool file_search(struct arena *arena, const char *path, const char *needle,
                 file_match_visitor *visit, void *context);

struct file_part {
    uint64_t start, size;
};

bool file_search_part(struct arena *arena, const char *path, struct file_part part,
                      const char *needle, file_match_visitor *visit, void *context);

/* Calls visit with each line, without its line ending, until it returns false. Returns 0 or an
 * error number, which is EFBIG for a file over the limit and ENAMETOOLONG for a line over
 * FILE_MAX_LINE. */
enum {
    FILE_MAX_LINE = 60 * 1024
};
typedef bool file_line_visitor(void *context, char *line, size_t length);
int file_each_line(struct arena *arena, const char *path, uint64_t limit, file_line_visitor *visit,
                   void *context);

/* Calls visit with each entry's name and DT_ type until it returns false. Returns 0 or an error
 * number. */
typedef bool file_entry_visitor(void *context, const char *name, unsigned type);
int file_each_entry(struct arena *arena, const char *dir, file_entry_visitor *visit, void *context);
