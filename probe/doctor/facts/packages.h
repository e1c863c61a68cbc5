/* What the installed packages show when they are taken together. */
#pragma once

#include "doctor/facts/frameworks.h"

/* NVIDIA's wheels of another CUDA major than the framework's, which no package needs. */
struct orphans {
    const struct framework *framework;
    int cuda;
    struct list wheels, twins; /* struct distribution; the second share files with the first */
    const char *in_use;        /* a file of theirs that is loaded; or NULL */
};

/* A library that is not the one which its wheel put there. */
struct overwritten {
    const struct distribution *owner;
    const char *path;
    struct release release; /* its own; may be unknown */
    bool is_lost;           /* it is a module of a framework, and is gone */
};

/* Call once all inputs are in. */
void packages_settle(struct facts *facts);
