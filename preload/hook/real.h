/* The functions behind ours, found by reading the loader's own tables.
 *
 * That takes no lock, no allocation and no private symbol, so it works before libc is set up. */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>

enum real_function {
    /* The next definition after ours, which may be another interposer's. */
    REAL_DLOPEN,
    REAL_DLMOPEN,
    REAL_DLSYM,
    REAL_DLVSYM,
    REAL_DLERROR,
    REAL_HOOKED,
    REAL_DLCLOSE = REAL_HOOKED,
    /* glibc's own. */
    REAL_GLIBC_DLSYM,
    REAL_GLIBC_DLADDR1,
    REAL_GLIBC_FIND_OBJECT,
    REAL_COUNT
};

/* NULL if the process has none. */
void *real_function(enum real_function function);

const struct r_debug *real_debug(void);
const struct link_map *real_own_map(void);

/* The address that an entry of a loaded object's dynamic section gives; or NULL. */
const void *real_table(const struct link_map *map, Elf64_Sxword tag);

/* The object that holds an address; or NULL. */
const struct link_map *real_map_at(const void *address);

/* Runs work(context) under the loader's own lock, so that no object comes or goes meanwhile. Like
 * any dl* call this clears the thread's pending dlerror. Returns false if it could not be run. */
bool real_run_locked(void (*work)(void *), void *context);
