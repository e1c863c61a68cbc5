/* Archives and compressed streams, through libarchive. They are somebody else's data: files are
 * written through the door, so no name or link leads out of the root that it has entered. */
#pragma once

#include "base/table.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* A stream, or a part of a regular file. */
struct unpack_source {
    FILE *stream;
    bool is_seekable;
    off_t start, size; /* if it is */
};

struct unpack_source unpack_whole(FILE *stream);

/* What a stream in gzip, zstd, xz or bzip2 holds. Closing it closes that. A read fails if the data
 * is damaged or past the limit. */
FILE *unpack_stream(struct arena *arena, FILE *compressed);

/* Why such a stream, which is still open, cannot be read; NULL if it can, or is any other. */
const char *unpack_problem(const FILE *stream);

/* The struct unpack_source of each file in a plain tar, by name, without reading them. Empty if it
 * is anything else, or has a name that matches none of the patterns. */
struct table unpack_index(struct arena *arena, struct unpack_source source, const char *patterns);

struct unpacking {
    struct arena *arena;
    const char *dir; /* where the files go, in the root; "" for its top */
    bool is_layer;   /* of an image, so that it may delete what earlier ones have put there */

    /* These add up over several archives. */
    size_t entries;
    uint64_t bytes_in, bytes_out;
    long x86_over_arm; /* how many more of its ELF files are for x86-64 than for aarch64 */
};

/* Unpacks a tar or a zip. Returns what has gone wrong, or NULL. */
const char *unpack_archive(struct unpacking *unpacking, struct unpack_source source);
