/* The file that glibc takes for a name, and the path entry through which it finds it. */
#pragma once

#include "loader/process.h"

enum via {
    VIA_NOTHING,
    VIA_LOADED,
    VIA_UNKNOWN, /* glibc finds a file that the model does not, or was not asked */
    VIA_PROGRAM, /* the name is null or empty */
    VIA_START,   /* it came with the program */
    VIA_PRELOAD, /* it is in LD_PRELOAD */
    VIA_PATH,    /* the name has a slash */
    VIA_RPATH,
    VIA_LIBRARY_PATH,
    VIA_RUNPATH,
    VIA_CACHE,
    VIA_DEFAULT,
    VIA_LOCK,
};

struct search_entry {
    enum via via;
    const char *dir;            /* NULL for the cache */
    const struct object *owner; /* whose run path it is in */
};

struct found {
    struct search_entry entry;
    struct object *loaded;          /* set if nothing new would be loaded */
    struct elf_file *file;          /* otherwise the file, which may yet fail to load; or NULL */
    const struct elf_file *skipped; /* the first file that was passed over as foreign */
    bool forced;  /* glibc would not get there by itself, so it must be given the path */
    bool refused; /* a strict lock forbids the load */
};

static inline bool search_skips_defaults(const struct object *requester)
{
    return requester->links.flags_1 & DF_1_NODEFLIB;
}

/* What glibc takes for a name: a loaded object, a file, or neither. */
struct found search_find(struct process *process, struct object *requester, const char *name);

/* The same as if nothing answered to the name. The file may still be one that is loaded. */
struct found search_disk(struct process *process, struct object *requester, const char *name);

/* The result for a file that a search has come to. */
struct found search_result(struct process *process, struct search_entry entry,
                           struct elf_file *file);

/* Has the process's oracle, if there is one, check the search for a name without a slash. */
void search_confirm(struct process *process, struct object *requester, const char *name,
                    struct found *found);

/* True if glibc ends this lookup with an error. */
static inline bool search_fails(const struct found *found)
{
    return !found->loaded && found->entry.via != VIA_UNKNOWN &&
           !(found->file && elf_is_library(found->file));
}

/* Every struct found on the search path, in order, whatever is loaded. The first hides the rest. */
struct list search_all(struct process *process, struct object *requester, const char *name);

/* The requester's search path, as struct search_entry. */
struct list search_entries(struct process *process, struct object *requester);

/* The directories in an object's own DT_RPATH or DT_RUNPATH. */
struct list search_run_path(struct process *process, const struct object *object);

/* The path of the file or the loaded object; NULL if nothing was found. */
const char *search_path_of(const struct found *found);
