/* The results of directory searches, kept from one lookup to the next with the state of what was
 * read, so that a change on disk shows. */
#pragma once

#include "base/file.h"
#include "base/table.h"

struct memo {
    struct arena arena;
    struct table table;
};

/* A path as it was when a search looked at it. */
struct stamp {
    const char *path;
    struct file_id id; /* zeroed if nothing was there */
    bool settled;      /* old enough that a further change must show in its time */
};

struct memo_entry {
    struct list paths;  /* what the search found */
    struct list stamps; /* struct stamp */
};

/* Looks at a path, records its state in the entry, and returns its status: zeroed if it is absent.
 * `read_at` is a time before it was read, or MEMO_NEXT if that is still to come. */
#define MEMO_NEXT ((struct timespec){0})
struct stat memo_stamp(struct arena *arena, struct memo_entry *entry, const char *path,
                       struct timespec read_at);

/* By the coarse clock, from which files get their times. */
struct timespec memo_now(void);

/* True if the search would find the same again. Costs one system call for each stamp. */
bool memo_is_current(const struct memo_entry *entry);

/* NULL if nothing is kept under the key. The entry lasts until the memo is cleared. */
const struct memo_entry *memo_get(const struct memo *memo, const char *key);

/* The entry's paths, copied so that they outlast it. */
struct list memo_paths(struct arena *arena, const struct memo_entry *entry);

/* Keeps a copy, if there is memory for it. */
void memo_put(struct memo *memo, const char *key, const struct memo_entry *entry);

/* Both forget everything; the second only once the memo is large. */
void memo_clear(struct memo *memo);
void memo_trim(struct memo *memo);
