/* A conda prefix, as its conda-meta directory describes it. */
#pragma once

#include "base/release.h"
#include "loader/machine.h"

/* The prefix that holds a path, or is it; or NULL. */
const char *conda_prefix_of(struct arena *arena, const char *path);

/* The program that made the prefix: conda, mamba or micromamba. */
const char *conda_tool(struct arena *arena, const char *prefix);

/* True if pixi keeps the prefix. `manifest` is then set, if that is its default environment. */
bool conda_is_pixis(struct arena *arena, const char *prefix, const char **manifest);

/* The channel that a package came from or, if it is not installed, the prefix's CUDA. It has no
 * password or token, which conda takes from its own settings. */
const char *conda_channel(struct arena *arena, const char *prefix, const char *package);

struct conda_package {
    const char *name;       /* NULL if there is none */
    const char *constraint; /* "=VERSION=BUILD" */
};

/* The installed package that should have put a library of this name in the prefix. */
struct conda_package conda_owner(struct machine *machine, const char *prefix, const char *library);

/* That of its package cuda-version; unknown if it has none. */
struct release conda_cuda_release(struct machine *machine, const char *prefix);
