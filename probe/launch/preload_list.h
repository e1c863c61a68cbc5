/* The value of LD_PRELOAD that `cudaresolve run` hands to a command. */
#pragma once

#include "base/str.h"

struct preload_list {
    const char *library;  /* ours */
    const char *existing; /* the inherited value, or NULL */
    const char *asan;     /* the runtime that the command needs ahead of all else, or NULL */
    struct list repairs;  /* files for the command alone */
};

/* Returns NULL, having said why, if a path cannot be put in the variable. */
const char *preload_list_value(struct arena *arena, const struct preload_list *list);
