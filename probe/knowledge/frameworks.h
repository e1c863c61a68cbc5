/* The frameworks, and what only their own files tell of their builds. */
#pragma once

#include "base/str.h"

struct framework_row {
    const char *names;   /* patterns for its distributions */
    const char *for_cpu; /* for those that are built for the CPU if no file of theirs has CUDA */
    const char *file, *mark;  /* where it writes its CUDA release */
    const char *plugin;       /* a distribution that brings it CUDA, for major %d */
    const char *for_gpu;      /* what to install for CUDA, at the same version; likewise */
    const char *gpu_files;    /* libraries that only that build has */
    const char *brings;       /* patterns for the wheels that it then requires */
    const char *advice;       /* where no wheel on PyPI will do */
    const char *companions;   /* that have a release for each of its own */
    const char *first_for[2]; /* its first releases on PyPI that are for CUDA 12 and for 13 */
    bool is_often_idle;       /* others install it, to use on the CPU */
};

/* NULL for any other distribution. */
const struct framework_row *frameworks_row(const char *name);

/* The CUDA major of a version on PyPI; 0 if the row does not tell. */
int frameworks_cuda_on_pypi(struct arena *arena, const struct framework_row *row,
                            const char *version);

/* A row's text, with the major in place of any %d. */
const char *frameworks_for_major(struct arena *arena, const char *pattern, int cuda);

/* Such as ",<0.24", for the releases of a companion that are not made for a later torch; or "". */
const char *frameworks_ceiling(struct arena *arena, const char *companion, const char *version);
