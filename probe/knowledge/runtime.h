/* Where frameworks keep the kernels that they compile, and the variables that turn their GPU off.
 */
#pragma once

#include "base/variables.h"

#include <stdbool.h>
#include <stddef.h>

struct cache_row {
    const char *variable; /* that moves it */
    const char *paths;    /* patterns for its files, wherever it usually is */
    const char *in_home;  /* its place under HOME, if that is the usual one; or NULL */
    const char *writer;   /* phrases for the source files that write it; or NULL */
    const char *entries;  /* patterns for its files, where an error may not name them; or NULL */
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

/* For a variable that tunes a framework, and that it can do without: phrases between bars, of which
 * that framework's errors have one. NULL for any other. */
const char *runtime_marks_of(const char *variable);
