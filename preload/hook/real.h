/* The functions behind ours, found as hook/objects.h finds glibc's. */
#pragma once

#include "hook/objects.h"

#include <dlfcn.h>

enum real_function {
    /* The next definition after ours, which may be another interposer's. */
    REAL_DLOPEN,
    REAL_DLMOPEN,
    REAL_DLSYM,
    REAL_DLVSYM,
    REAL_DLERROR,
    REAL_HOOKED,
    /* glibc's own. */
    REAL_GLIBC_DLSYM = REAL_HOOKED,
    REAL_GLIBC_DLVSYM,
    REAL_GLIBC_DLOPEN,
    REAL_GLIBC_DLMOPEN,
    REAL_GLIBC_DLCLOSE,
    REAL_GLIBC_DLERROR,
    REAL_GLIBC_DLINFO,
    REAL_GLIBC_DLADDR1,
    REAL_GLIBC_FIND_OBJECT,
    REAL_COUNT
};

/* NULL if the process has none. */
void *real_function(enum real_function function);

/* The next definition after ours of another function, kept in `*known`; or NULL. */
void *real_next(void *_Atomic *known, const char *name);

#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic known;                                                                \
        (__typeof__(name) *)real_next(&known, #name);                                              \
    })

#define EXPORTED __attribute__((visibility("default")))

/* Calls of glibc's own functions, which no other interposer sees. `version` may be NULL. */
void *real_open(Lmid_t space, const char *name, int flags);
void *real_symbol(void *handle, const char *name, const char *version);
void real_close(void *handle);
const char *real_take_error(void);

/* The object that holds an address; or NULL. */
const struct link_map *real_map_at(const void *address);

/* Runs work(context) under the loader's own lock, so that no object comes or goes meanwhile. Like
 * any dl* call this clears the thread's pending dlerror. Returns false if it could not be run. */
bool with_loader_lock(void (*work)(void *), void *context);
