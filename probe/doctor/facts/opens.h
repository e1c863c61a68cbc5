/* What a file will ask of dlopen, which ldd cannot see. */
#pragma once

#include "doctor/facts/lookups.h"

struct future_open {
    const char *name;
    enum need_level need;
    bool has_newer; /* the file also holds the name of a later version */
};

/* From the catalogue and, if `read_strings`, from the CUDA names that the file holds. */
struct list opens_of(struct facts *facts, struct process *process, struct object *object,
                     bool read_strings);
