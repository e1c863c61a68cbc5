/* Wrappers for the driver's set-up functions, with CUDARESOLVE_CALLS=on. Each calls the real
 * function, and returns its result unchanged. */
#pragma once

#include "log/call.h"

enum {
    WRAPPED_ARGUMENTS = 8
};

/* A place is that of an argument, from 1; 0 if there is none. */
struct wrapped_function {
    char pattern[28];
    enum call_step step;
    unsigned char device, image, path, kernel;
    unsigned char made, given; /* a handle for GPU code: where it is put, and one that is used */
};

/* A call that has returned. */
struct wrapped_call {
    const struct wrapped_function *row;
    const char *name;
    const void *real, *return_address;
    uintptr_t arguments[WRAPPED_ARGUMENTS + 1];
    int code;
};

bool wrappers_know(const char *name);

/* What to hand out for the function of this name at this address. */
void *wrappers_wrap(const char *name, void *real);
