/* The release of a toolkit, from its files. */
#pragma once

#include "doctor/facts/facts.h"

/* The nvcc on PATH, CUDA_HOME, and the libcudadevrt.a that nvcc links. */
struct toolkit {
    const char *nvcc, *home, *archive;
    struct release compiler, of_home, of_archive;
    struct list dirs;
    const char *nvcc_home;     /* the toolkit that nvcc is in */
    bool is_of_object;         /* `archive` is an input of the command, from a later nvcc */
    bool has_run;              /* in the command, rather than being on PATH */
    struct list architectures; /* that it was asked for, such as "90a" */
    const char *unknown;       /* one of those that it does not know; or NULL */
    const char
        *other; /* another nvcc that knows that or, without one, a later nvcc on PATH; or NULL */
    struct release of_other;
    bool is_for_archive; /* the user asked about that file */
};

/* How a command has used nvcc. */
struct nvcc_use {
    const char *path; /* NULL if it wanted one, and there is none on PATH */
    struct list words;
    const char *doubt; /* why it may not have wanted one; or NULL */
    const char *spare; /* in that case, one that is at hand; or NULL */
};

/* Unknown if no header or version.txt tells. */
struct release toolkit_release(const struct facts *facts, const char *home);

/* The release that follows a mark in a text, which may be NULL. */
struct release toolkit_release_after(const char *text, const char *mark);
