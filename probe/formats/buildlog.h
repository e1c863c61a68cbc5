/* The link commands in shell text or in a build's output. */
#pragma once

#include "base/table.h"
#include "formats/linkline.h"

enum {
    BUILD_LOG_MAX_COMMANDS = 2000
};

struct build_log {
    struct arena *arena;
    struct list lines; /* struct build_line: those with a link command, each once */
    bool is_cut;       /* there were more */
    struct list dirs;  /* make's, as a stack; the first is the start */
    struct table seen;
    size_t bytes;
};

/* `dir` is where the text starts; NULL for here. */
struct build_log build_log_new(struct arena *arena, const char *dir);
void build_log_add_line(struct build_log *log, const char *line);

/* The same for a whole text. */
struct build_log build_log_parse(struct arena *arena, const char *dir, const char *text);

/* Its struct link_line, which are new with each call. */
struct list build_log_links(const struct build_log *log);

/* CMake's link.txt is run in the directory that holds its CMakeFiles; for any other file, NULL. */
const char *build_log_dir_of(struct arena *arena, const char *path);
