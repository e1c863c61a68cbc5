/* The variables that set the mode and the log. */
#pragma once

#include "base/buf.h"

/* In the order of the words that name them. */
enum mode {
    MODE_OFF,
    MODE_OBSERVE,
    MODE_REPAIR
};

enum log_level {
    LOG_OFF,
    LOG_CHANGES,
    LOG_CUDA,
    LOG_LIBS,
    LOG_ALL
};

enum setting {
    SETTING_MODE,
    SETTING_LEVEL,
    SETTING_FORMAT,
    SETTING_FILE,
    SETTING_COUNT
};

struct settings {
    enum mode mode;
    enum log_level level;
    bool json;
    const char *file; /* with its % codes */
    const char *rank;
    const char *bad[SETTING_COUNT]; /* the values that were skipped */
};

/* Allocates nothing and makes no system call. */
struct settings settings_read(char *const *environment);

/* Says what is wrong with settings->bad[which]. */
void settings_explain(struct buf *text, const struct settings *settings, enum setting which);
