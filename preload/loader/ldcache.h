/* The entries of /etc/ld.so.cache that apply to this machine. */
#pragma once

#include "base/str.h"

struct ldcache_entry {
    const char *name;
    const char *path;
    const char *level; /* its glibc-hwcaps subdirectory, or NULL */
    bool legacy;       /* it is in a subdirectory such as tls or haswell */
};

/* The entries in the file's order. A NUL must follow the bytes. A damaged cache has none. */
struct list ldcache_parse(struct arena *arena, const char *bytes, size_t size);
