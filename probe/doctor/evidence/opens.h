/* What a file will ask of dlopen, which ldd cannot see. */
#pragma once

#include "doctor/checks.h"

struct future_open {
    const char *name;
    enum want want;
};

/* From the catalogue and, if `read_strings`, from the CUDA names that the file holds. */
struct list opens_of(struct doctor *doctor, struct object *object, bool read_strings);
