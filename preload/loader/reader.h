/* Bounds-checked reads from a file of untrusted contents. Every ELF range goes through here. */
#pragma once

#include "base/str.h"

enum {
    READER_BLOCK = 2048,
    READER_TABLE_BLOCK = 64 * 1024,
    READER_BLOCKS = 4,
    READER_MAX_STRING = 1024 * 1024
};

struct reader {
    struct arena *arena;
    int fd; /* a negated error number if the file did not open */
    uint64_t size;
    size_t block;
    unsigned turn;
    struct {
        uint64_t start;
        size_t length;
        char *bytes;
    } blocks[READER_BLOCKS];
};

/* The caller has checked that the path is a regular file of this size. */
bool reader_open(struct reader *reader, struct arena *arena, const char *path, uint64_t size);

/* The same with large blocks, for many reads all over a table. */
bool reader_open_for_tables(struct reader *reader, struct arena *arena, const char *path,
                            uint64_t size);

void reader_close(struct reader *reader);

/* Fills `out`, or zeroes it and returns false if the range is not in the file. */
bool reader_get(struct reader *reader, uint64_t offset, void *out, size_t size);

/* A copy of the string at the offset; NULL if it does not end. */
char *reader_string(struct reader *reader, uint64_t offset);

bool reader_string_equals(struct reader *reader, uint64_t offset, const char *string);
