/* The link commands in shell text or in a build's output. */
#pragma once

#include "doctor/facts/linkline.h"

struct build_log {
    struct list links;     /* struct link_line */
    struct list undefined; /* the symbols that a linker complained of */
};

/* `dir` is where the text starts; NULL for here. */
struct build_log build_log_parse(struct arena *arena, const char *dir, const char *text);

/* The same for a file. CMake's link.txt is run in the directory that holds its CMakeFiles. */
struct build_log build_log_read(struct arena *arena, const char *path);
