/* Changes that lie over the files behind the door, in memory. A fix is tried on them, and nothing
 * is written to disk. */
#pragma once

#include "base/table.h"
#include "loader/elf.h"

enum overlay_kind {
    OVERLAY_NOTHING,
    OVERLAY_GONE,
    OVERLAY_DIRECTORY,
    OVERLAY_LINK,    /* text: its target */
    OVERLAY_FILE,    /* text: its contents */
    OVERLAY_LIBRARY, /* one that is known by its name alone; see `is_placeholder` in loader/elf.h */

    /* What patchelf can do to a file that is there. */
    OVERLAY_RUNPATH, /* text: the new one, or NULL */
    OVERLAY_RPATH,
    OVERLAY_STACK, /* it no longer asks for an executable one */
    OVERLAY_NEEDED /* text: the name that comes first */
};

struct overlay_entry {
    enum overlay_kind kind;
    const char *text;
};

/* There is one overlay at a time, and it starts empty. */
void overlay_begin(struct arena *arena);
void overlay_end(void);

/* Makes the directories that the path lacks, and replaces a link at its end. */
void overlay_put(const char *path, enum overlay_kind kind, const char *text);

/* What has been put at this path; or OVERLAY_NOTHING. */
enum overlay_kind overlay_kind_at(const char *path);

bool overlay_is_empty(void);

/* For struct machine: has an ELF file that was just read look as the overlay has it. */
void overlay_amend(struct elf_file *file);

/* For the door. These paths have their links resolved, and the root is "". */
bool overlay_has_paths(void);
const struct overlay_entry *overlay_find(const char *path);
struct list overlay_names_in(const char *dir);
