/* What a wheel's location and metadata say of a library in it. */
#pragma once

#include "cuda/catalogue.h"
#include "loader/machine.h"

struct wheel {
    struct release release; /* unknown unless exactly one installed wheel can own the file */
    int cuda_major;         /* from a -cuNN in its name, or 0 */
};

/* True if a wheel put the file there, together with the rest of its release. */
bool wheel_holds(const char *path);

/* Zeroed unless the file is in one of NVIDIA's wheels. */
struct wheel wheel_of(struct machine *machine, const char *path, const struct libname *name);
