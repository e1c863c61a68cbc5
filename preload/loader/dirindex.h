/* Which names the directories of a long search path hold, from one listing of each. That spares the
 * model a system call for each name in each directory, all of which glibc then makes again. */
#pragma once

#include "base/hashset.h"
#include "base/table.h"

enum {
    DIRINDEX_MIN_PATH = 5 /* a shorter search path is quicker to probe */
};

/* What is known. It may outlive a lookup; a zeroed one is empty. */
struct dirindex {
    struct arena *arena;
    struct table dirs;
    unsigned round; /* a listing is checked for changes once in each */
};

/* One lookup's use of it. */
struct dirindex_use {
    struct dirindex *index; /* NULL until it is wanted, unless one is kept */
    /* Listings are taken without the check, and files are read with elf_peek. That is good enough
     * only to tell that a load is none of our business. */
    bool is_quick;
    bool filter_known, filtered;
};

enum dirindex_answer {
    DIRINDEX_UNKNOWN,
    DIRINDEX_ABSENT,
    DIRINDEX_LIKELY, /* and the directory has no subdirectories that the loader tries first */
};

/* `subdirs` has the names of those, split by spaces. */
enum dirindex_answer dirindex_ask(struct arena *arena, struct dirindex_use *use, const char *dir,
                                  const char *name, const char *subdirs);
