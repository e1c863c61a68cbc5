/* The options that set the library's variables for a command. */
#pragma once

#include "base/str.h"

struct run_options {
    bool help, json, verbose;
    const char *output;
    char *const *entries; /* the new environment; NULL, with a message, after a bad option */
};

/* Stops at the command, which is then at optind. `reports` admits the options of a report. */
struct run_options options_read(struct arena *arena, int argc, char **argv, char *const *entries,
                                bool reports);
