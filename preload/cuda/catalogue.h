/* The CUDA libraries, and how to read their names. Adding a library is adding a row. */
#pragma once

#include "base/release.h"

/* Members of a family must be of one release. */
enum family {
    FAMILY_NONE,
    FAMILY_CUBLAS,
    FAMILY_CUDNN,
    FAMILY_TENSORRT,
    FAMILY_DRIVER,
};

/* How the major number in a SONAME relates to CUDA's. */
enum numbering {
    NUMBERING_OWN,
    NUMBERING_CUDA,
    NUMBERING_CUFFT,
    NUMBERING_CUSPARSE,
    NUMBERING_CUSOLVER,
};

enum {
    ROW_LEAD = 1 << 0,     /* sets the release of its family */
    ROW_OPTIONAL = 1 << 1, /* its family works without it */
    ROW_BUILTINS = 1 << 2, /* must be of NVRTC's major and minor release */
    ROW_NVRTC = 1 << 3,
    ROW_JITLINK = 1 << 4, /* exports one set of symbols for each release that it serves */
    ROW_DRIVER = 1 << 5,  /* belongs to the machine */
    ROW_KERNEL = 1 << 6,  /* talks to the kernel module, and has a stub */
};

/* The strings are arrays, so that loading the library relocates nothing here. */
struct catalogue_row {
    char pattern[28]; /* for the name up to ".so" */
    char wheel[24];   /* its distribution on PyPI, less any -cuNN */
    unsigned char family, numbering, flags;
    char symbols[28]; /* patterns for the symbols that only it defines */
    char opens[96];   /* what it opens at run time; '?' marks what it can do without */
};

enum {
    CATALOGUE_MAX_STEM = 64
};

struct libname {
    const struct catalogue_row *row; /* NULL if this is no CUDA library */
    char stem[CATALOGUE_MAX_STEM];   /* up to ".so", without a vendoring hash */
    struct release version;          /* what follows ".so" */
    bool hashed;
};

/* Reads the last part of a path. */
struct libname catalogue_name(const char *path);
bool catalogue_knows(const char *path);

static inline bool catalogue_is(const struct libname *name, unsigned flags)
{
    return name->row && (name->row->flags & flags);
}

/* True for the same stem, and for stems that differ only by ".alt" or "_win". */
bool catalogue_related(const struct libname *a, const struct libname *b);

/* How many parts of a release the members of a family share. */
int catalogue_family_parts(enum family family);

/* The CUDA majors that the name can belong to, as bits. */
#define CUDA_ANY_MAJOR UINT32_MAX
uint32_t catalogue_majors(const struct libname *name);

/* The one major in the set, or 0. */
int catalogue_only_major(uint32_t majors);
