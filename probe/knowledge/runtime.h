/* Where frameworks keep the kernels that they compile, and the variables that turn their GPU off.
 */
#pragma once

#include "base/variables.h"

#include <stddef.h>

/* The variables that tune a framework or its compiler, and that it can do without. */
#define RUNTIME_VARIABLES                                                                          \
    "*XLA_FLAGS XLA_*CLIENT_* PYTORCH_*_CONF TORCHINDUCTOR_* TRITON_* CUPY_* NUMBA_* CC CXX"

struct cache_row {
    const char *variable; /* that moves it */
    const char *paths;    /* patterns for its files, wherever it usually is */
};

struct switch_row {
    enum variable variable;
    const char *values; /* patterns for those that turn the GPU off */
    const char *title;
    const char *paths; /* patterns for a library that shows the framework to be in use */
};

/* NULL past the last. */
const struct cache_row *runtime_cache(size_t index);
const struct switch_row *runtime_switch(size_t index);

/* The variable that moves the cache in which this path seems to be; or NULL. */
const char *runtime_cache_variable(const char *path);
