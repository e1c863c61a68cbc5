/* The documents that describe a container image: an OCI layout's, or those of `docker save`. */
#pragma once

#include "base/str.h"

/* The names at the top of such a layout. */
#define OCI_NAMES                                                                                  \
    "blobs blobs/* oci-layout *.json repositories *.tar "                                          \
    "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*"

struct oci_image {
    const char *problem;      /* or NULL */
    struct list layers;       /* the names of their files, the lowest first */
    struct list variables;    /* NAME=VALUE */
    struct list command;      /* the entry point, and then its arguments */
    const char *dir;          /* that it starts in; or NULL */
    const char *architecture; /* such as amd64; or NULL */
    const char *user;         /* or NULL */
    size_t others;            /* how many more images the layout has */
};

/* The text of a file of the layout; NULL if it has none. */
typedef const char *oci_reader(void *context, const char *name);

/* Of several images it takes the first, or the first for this architecture. NULL if the files are
 * no such layout. */
struct oci_image *oci_read(struct arena *arena, oci_reader *read, void *context,
                           const char *architecture);
