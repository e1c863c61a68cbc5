/* PyTorch's builds: which CUDA releases and GPUs each of its releases is published for. */
#pragma once

#include "base/release.h"
#include "base/str.h"

#define TORCH_COMPANIONS "torchvision torchaudio torchcodec"
#define TORCH_LIBRARIES "libtorch*.so libc10*.so"

struct torch_build {
    const char *version;       /* torch's */
    const char *cuda;          /* such as 12.6 */
    const char *architectures; /* such as "75 80 86", on x86-64 */
};

/* The struct torch_build of the releases that have no table of their own, and of the last that
 * serve an old GPU or driver. The latest come first. Each version is the last of its series. */
struct list torch_builds(struct arena *arena);

/* True if that release's build for a CUDA release is known, and is only for later GPUs. */
bool torch_has_dropped(struct arena *arena, const char *version, const char *cuda, int arch);

/* Those in the table of torch/cuda/__init__.py, for a kind of machine such as x86_64. */
struct list torch_builds_in(struct arena *arena, const char *source, const char *version,
                            const char *machine);

/* The address of the index for a requirement such as torch==2.6.0+cu126; NULL for any other. */
const char *torch_index_of(struct arena *arena, const char *word);

/* A constraint for the releases of a companion that go with a release of torch. */
const char *torch_companion_releases(struct arena *arena, const char *companion, const char *torch);

/* Such as "torchvision==0.20.0", where one release goes with each of torch's; or else NULL. */
const char *torch_companion_of(struct arena *arena, const char *companion, const char *torch);

/* Such as ",<0.24", for the releases of a companion that are not made for a later torch; or "". */
const char *torch_ceiling(struct arena *arena, const char *companion, const char *torch);

/* The constraint on torch of a companion's release that declares none; NULL for any other. */
const char *torch_undeclared_pin(struct arena *arena, const char *name, const char *version);
