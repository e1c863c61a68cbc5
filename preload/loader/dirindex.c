#include "loader/dirindex.h"

#include "base/memo.h"
#include "base/seccomp.h"
#include "base/sys.h"

enum {
    MAX_DIR_SIZE = 64 * 1024, /* as stat gives it: a few thousand entries */
    MAX_NAMES = 4096,
    WORDS_PER_NAME = 2
};

struct dir {
    struct stamp stamp;
    unsigned round;
    enum dirindex_answer of_listed; /* the answer for a name that is in the set */
    struct hashset names;
};

/* A seccomp filter that is fit for glibc's loader may kill a process that lists a directory. */
static bool may_list(struct arena *arena, struct dirindex_use *use)
{
    use->filtered = use->filter_known ? use->filtered : seccomp_is_on(arena);
    use->filter_known = true;
    return !use->filtered;
}

struct reading {
    struct arena *arena;
    const char *subdirs;
    struct list hashes;
    bool is_simple;
};

static bool read_name(void *context, const char *name, unsigned type)
{
    struct reading *reading = context;
    (void)type;
    list_add(reading->arena, &reading->hashes, (void *)(uintptr_t)str_hash(0, name));
    reading->is_simple =
        reading->hashes.count <= MAX_NAMES && !str_glob_any(reading->subdirs, name);
    return reading->is_simple;
}

static void read_dir(struct arena *arena, struct dirindex *index, struct dir *dir, const char *path,
                     const char *subdirs)
{
    struct reading reading = {arena, subdirs, .is_simple = true};
    struct memo_entry entry = {0};
    dir->of_listed = DIRINDEX_UNKNOWN;
    struct stat status = memo_stamp(arena, &entry, path, MEMO_NEXT);
    dir->stamp = *(struct stamp *)entry.stamps.items[0];
    if (!S_ISDIR(status.st_mode)) {
        dir->of_listed = DIRINDEX_ABSENT;
        return;
    }
    if (status.st_size > MAX_DIR_SIZE || file_each_entry(arena, path, read_name, &reading) ||
        !reading.is_simple)
        return;
    size_t words = (reading.hashes.count + 1) * WORDS_PER_NAME;
    if (words > dir->names.count) {
        void *room = arena_try(index->arena, 2 * words * sizeof(uint64_t));
        if (!room)
            return;
        dir->names = (struct hashset){room, 2 * words};
    }
    memset((void *)dir->names.words, 0, dir->names.count * sizeof(uint64_t));
    LIST_EACH (const void, hash, reading.hashes)
        hashset_add(dir->names, (uintptr_t)hash);
    dir->of_listed = DIRINDEX_LIKELY;
}

static bool is_unchanged(const struct dir *dir, const char *path)
{
    struct stat status;
    sys_stat(path, &status);
    return dir->stamp.settled && file_id_unchanged(dir->stamp.id, file_id_of(&status));
}

/* NULL if nothing is known that may be used. */
static const struct dir *current_dir(struct arena *arena, struct dirindex_use *use,
                                     const char *path, const char *subdirs)
{
    struct dirindex *index = use->index;
    struct dir *dir = table_get(&index->dirs, path);
    if (dir && (dir->round == index->round || dir->of_listed == DIRINDEX_UNKNOWN || use->is_quick))
        return dir;
    bool is_current = dir && is_unchanged(dir, path);
    if (!is_current && !may_list(arena, use))
        return NULL;
    if (!dir) {
        dir = arena_try(index->arena, sizeof *dir);
        if (!dir || !table_try_put(index->arena, &index->dirs, path, memset(dir, 0, sizeof *dir)))
            return NULL;
    }
    if (!is_current)
        read_dir(arena, index, dir, path, subdirs);
    dir->round = index->round;
    return dir;
}

enum dirindex_answer dirindex_ask(struct arena *arena, struct dirindex_use *use, const char *dir,
                                  const char *name, const char *subdirs)
{
    if (!use->index) {
        use->index = ARENA_NEW(arena, struct dirindex);
        use->index->arena = arena;
    }
    const struct dir *known = *dir == '/' ? current_dir(arena, use, dir, subdirs) : NULL;
    if (!known || known->of_listed != DIRINDEX_LIKELY)
        return known ? known->of_listed : DIRINDEX_UNKNOWN;
    return hashset_may_have(known->names, str_hash(0, name)) ? DIRINDEX_LIKELY : DIRINDEX_ABSENT;
}
