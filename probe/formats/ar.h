/* Objects and archives: what they leave undefined, and which CUDA release compiled them. */
#pragma once

#include "base/release.h"
#include "base/table.h"
#include "loader/reader.h"

struct archive {
    bool is_archive;
    const char *problem;   /* why it could not be read to the end; or NULL */
    struct list undefined; /* the functions of libcuda that it calls and does not define */
    struct table defined;  /* what it defines under names like libcuda's */
};

/* Reads a relocatable object, or each member of an archive. */
struct archive archive_read(struct arena *arena, const char *path);

/* The uint64_t at which each member of an archive starts; for any other file, 0. */
struct list archive_objects(struct reader *reader);

/* The oldest CUDA release that writes the PTX in the file's fatbin; unknown without one. */
struct release archive_cuda_release(struct arena *arena, const char *path);
