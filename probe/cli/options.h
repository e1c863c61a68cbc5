/* The options that set the library's variables for a command. */
#pragma once

#include "base/str.h"

struct run_options {
    bool help, json, verbose;
    const char *output, *check;
    char *const *entries; /* the new environment; NULL, with a message, after a bad option */
};

/* Each takes the options of those before it. */
enum options_kind {
    OPTIONS_RUN,
    OPTIONS_WHY,
    OPTIONS_LOCK
};

/* Stops at the command, which is then at optind. */
struct run_options options_read(struct arena *arena, int argc, char **argv, char *const *entries,
                                enum options_kind kind);
