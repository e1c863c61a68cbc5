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

struct catalogue_family {
    unsigned char parts; /* how many parts of a release the members share */
    /* A member asks for another as .so.9.1.0, then .so.9.1, then .so.9. */
    bool tries_longer_names;
    char title[12];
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
    ROW_DRIVER = 1 << 2,   /* belongs to the machine */
    ROW_KERNEL = 1 << 3,   /* talks to the kernel module, and has a stub */
    ROW_FRONT = 1 << 4,    /* only passes calls on to the parts, which need not be of its release */
    ROW_NOT_IN_JIT = 1 << 5,  /* the JIT edition of its family is whole without it */
    ROW_ADD_ON = 1 << 6,      /* programs that can use it commonly do without */
    ROW_USES_DRIVER = 1 << 7, /* it opens libcuda itself, rather than leave that to libcudart */
};

/* When the name of a wheel ends in -cuNN. */
enum suffix {
    SUFFIX_BEFORE_13,
    SUFFIX_ALWAYS,
    SUFFIX_NEVER,
};

/* The strings are arrays, so that loading the library relocates nothing here. */
struct catalogue_row {
    char pattern[28];         /* for the stem: the name up to ".so" */
    char wheel[24];           /* its distribution on PyPI, less any -cuNN */
    char wheel_before_13[20]; /* if that was another */
    char package[20]; /* its name in conda and, with the release added, in NVIDIA's apt and dnf
                         repositories; for the driver, its word in NVIDIA_DRIVER_CAPABILITIES */
    unsigned char suffix, family, numbering, flags;
    /* If set, it is a private part of the library that opens it, as the builtins are of NVRTC: the
     * two must share this many parts of a release, which its SONAME shows. */
    unsigned char opener_parts;
    char versioned_since[8]; /* such a part is opened as plain ".so" before this release */
    char version_in_11[8];   /* what follows ".so." throughout CUDA 11, if that is not "11" */
    char variant[8];         /* with this in its stem, a file is a near miss for this library */
    char symbols[28];        /* patterns for the symbols that only it defines */
    char opens[104];         /* the stems that it opens at run time; '?' marks optional ones */

    /* Where a file shows its release, if its names do not. */
    char release_variable[28]; /* an exported integer: a byte each for major, minor and patch */
    char release_function[24]; /* exported as NAME_X_Y for each release X.Y that it serves */
    char release_string[32];   /* the text ahead of the release, somewhere in the file */
    char cuda_string[36];      /* the text ahead of the CUDA release that it is built for */
};

enum {
    CUDA_USUAL_MAJOR = 12, /* where nothing tells which one is wanted */
    CATALOGUE_MAX_STEM = 64
};

struct libname {
    const struct catalogue_row *row; /* NULL if this is no CUDA library */
    char stem[CATALOGUE_MAX_STEM];   /* up to ".so", without a vendoring hash */
    struct release version;          /* what follows ".so" */
    bool hashed;
};

/* The row at an index; NULL past the last. */
const struct catalogue_row *catalogue_row(size_t index);
const struct catalogue_family *catalogue_family(const struct libname *name);

/* Reads the last part of a path. */
struct libname catalogue_name(const char *path);
bool catalogue_knows(const char *path);

static inline bool catalogue_is(const struct libname *name, unsigned flags)
{
    return name->row && (name->row->flags & flags);
}

/* The row's opener_parts; 0 without a row. */
static inline int catalogue_opener_parts(const struct libname *name)
{
    return name->row ? name->row->opener_parts : 0;
}

enum opening {
    OPENS_NEVER,
    OPENS_OPTIONALLY,
    OPENS_ALWAYS
};

/* What the opener's row says of the other library. */
enum opening catalogue_opening(const struct libname *opener, const struct libname *opened);

/* True for the same stem, and for stems that differ only by the wanted row's variant. */
bool catalogue_related(const struct libname *wanted, const struct libname *other);

/* The CUDA majors that the name can belong to, as bits. */
#define CUDA_ANY_MAJOR UINT32_MAX
uint32_t catalogue_majors(const struct libname *name);

/* The one major in the set, or 0. */
int catalogue_only_major(uint32_t majors);
