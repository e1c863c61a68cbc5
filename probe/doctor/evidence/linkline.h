/* A link command, taken apart as the shell, the compiler driver and the linker would. */
#pragma once

#include "base/str.h"

enum {
    LINK_LINE_MAX_NESTING = 16,
    LINK_LINE_MAX_SIZE = 16 * 1024 * 1024 /* of all response files together */
};

struct link_input {
    const char *library; /* the NAME of -lNAME; NULL for a file */
    const char *file;
    bool is_static;
    size_t word; /* its place in `words` */
};

struct link_line {
    struct list words;  /* with response files read in */
    struct list dirs;   /* from -L */
    struct list inputs; /* struct link_input, in order */
    const char *error;
};

struct link_line link_line_parse(struct arena *arena, const char *line);

/* The file that -lNAME stands for; or NULL. */
const char *link_line_find(struct arena *arena, struct list dirs, const char *library,
                           bool is_static);
