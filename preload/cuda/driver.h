/* The NVIDIA driver: which one the kernel runs, and which one each CUDA release calls for. */
#pragma once

#include "base/release.h"

/* Unknown if no module is loaded. */
struct release driver_module_release(struct arena *arena);

/* The lowest driver on which a CUDA major runs; NULL if that is not known. */
const char *driver_for_major(int major);

struct driver_debut {
    char cuda[8];
    char driver[4];
};

/* The CUDA release and the driver series that brought a function of libcuda; NULL if it is older
 * than CUDA 10.0, or unknown. */
const struct driver_debut *driver_debut_of(const char *symbol);
