/* The release of a toolkit, from its files. */
#pragma once

#include "doctor/facts/facts.h"

/* The nvcc on PATH, CUDA_HOME, and the libcudadevrt.a that nvcc links. */
struct toolkit {
    const char *nvcc, *home, *archive;
    struct release compiler, of_home, of_archive;
    struct list dirs;
    const char *nvcc_home; /* the toolkit that nvcc is in */
    bool is_for_archive;   /* the user asked about that file */
};

/* Unknown if no header or version.txt tells. */
struct release toolkit_release(const struct facts *facts, const char *home);

/* The release that follows a mark in a text, which may be NULL. */
struct release toolkit_release_after(const char *text, const char *mark);
