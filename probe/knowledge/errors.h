/* The driver's errors: what each means where nothing more is known. The probe, `why` and the reader
 * of texts all take it from here. */
#pragma once

#include "knowledge/findings.h"

#include <stddef.h>

#define ERRORS_UPGRADE                                                                             \
    "Upgrade the driver, or use a build for the CUDA release that nvidia-smi shows."
#define ERRORS_OTHER_CODE                                                                          \
    "Build it for this GPU, as with nvcc -arch=native, or install a build that has its "           \
    "architecture."

enum {
    ERROR_STUB = 34,
    ERROR_NO_IMAGE = 209,
    ERROR_PTX_TOO_NEW = 222,
    ERROR_MAX_TEXTS = 5
};

struct driver_error {
    int code;
    enum finding_kind kind;
    const char *name; /* a stub cannot even name its error */
    const char *probe_id;
    const char *message, *remedy;       /* NULL if the code alone says nothing */
    const char *texts[ERROR_MAX_TEXTS]; /* how programs print it, if that is enough to go by */
    const char *library;                /* the one whose absence it shows; or NULL */
};

/* Both give NULL past the table. */
const struct driver_error *errors_row(size_t index);
const struct driver_error *errors_find(int code);
