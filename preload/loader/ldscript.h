/* Linker scripts that stand in for a library, such as "GROUP ( libfoo.so.1 -lbar )". */
#pragma once

#include "base/str.h"

enum {
    LDSCRIPT_MAX_SIZE = 1024 * 1024
};

struct ldscript {
    struct list inputs;      /* the entries of GROUP and INPUT, as written */
    struct list search_dirs; /* from SEARCH_DIR */
    bool unfinished;         /* a bracket, quotation or comment is left open */
};

/* Text that is no such script has no inputs. */
struct ldscript ldscript_parse(struct arena *arena, const char *text);
struct ldscript ldscript_read(struct arena *arena, const char *path);

/* The file that an entry stands for: libm.so for -lm, x.a for -l:x.a, and otherwise itself. */
const char *ldscript_file_name(struct arena *arena, const char *entry);
