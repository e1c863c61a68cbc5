/* What compilers that run inside a program need besides libraries: libdevice, ptxas and headers. */
#pragma once

#include "doctor/facts/facts.h"

#define COMPILERS_XLA_FLAG "--xla_gpu_cuda_data_dir="

struct compile_file {
    const char *name;
    const char *patterns;         /* below a toolkit, or a directory under a site's nvidia/ */
    const char *wheel, *wheel_13; /* less any -cuNN */
    const char *package;          /* conda's */
    bool is_header;
};

enum compile_degree {
    COMPILE_NEEDS,
    COMPILE_PREFERS, /* it has a slower way */
    COMPILE_MAY_NEED
};

/* A file that a compiler does not find, or finds of another CUDA major. */
struct compile_need {
    const char *title; /* of the compiler, or of its package */
    const struct install_env *env;
    bool is_xla;
    int cuda; /* the compiler's major; 0 if it is unknown */
    const struct compile_file *file;
    enum compile_degree degree;
    const char *path;                 /* the copy that it finds; or NULL */
    struct release release;           /* of that */
    const struct distribution *owner; /* of the compiler; or NULL */
    const char *spare,
        *spare_toolkit; /* a copy of the right major that it does not find; or NULL */
};

/* The wheel that has the file for a CUDA major, which may be 0. */
const char *compilers_wheel(struct arena *arena, const struct compile_file *file, int cuda);

/* For the process's objects from index `first` on. */
void compilers_of_process(struct facts *facts, struct resolver *resolver, size_t first);

/* For a package that opens libnvvm from Python. */
void compilers_of_distribution(struct facts *facts, const struct distribution *distribution);
