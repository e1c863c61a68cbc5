#include "launch/preload_list.h"

#include "base/handover.h"
#include "base/path.h"
#include "cli/cli.h"
#include "loader/program.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNUSABLE " :$"

static const char *private_dir(struct arena *arena)
{
    const char *base = getenv("XDG_RUNTIME_DIR");
    if (!base || *base != '/' || strpbrk(base, UNUSABLE) || access(base, W_OK) != 0)
        base = "/tmp";
    const char *dir = str_printf(arena, "%s/cudaresolve-%u", base, geteuid());
    struct stat status;
    mkdir(dir, 0700);
    bool ours = lstat(dir, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                !(status.st_mode & (S_IWGRP | S_IWOTH));
    return ours ? dir : NULL;
}

/* LD_PRELOAD has no quoting. A link to the file's directory gives it a plain name, and leaves its
 * $ORIGIN working. */
static const char *usable_path(struct arena *arena, const char *path)
{
    if (!strpbrk(path, UNUSABLE))
        return path;
    const char *dir = path_dir(arena, path);
    const char *links = strpbrk(path_base(path), UNUSABLE) ? NULL : private_dir(arena);
    const char *link = links ? str_printf(arena, "%s/%016lx", links, str_hash(0, dir)) : NULL;
    if (link && (symlink(dir, link) == 0 || errno == EEXIST) &&
        str_equal(path_real(arena, link), path_real(arena, dir)))
        return path_join(arena, link, path_base(path));
    cli_complain(arena,
                 "%s: LD_PRELOAD cannot hold a space, a colon or a dollar sign, and no link to the "
                 "file can be made under XDG_RUNTIME_DIR or /tmp; move it",
                 path);
    return NULL;
}

const char *preload_list_value(struct arena *arena, const struct preload_list *list)
{
    struct list existing = str_split(arena, list->existing, " :");
    struct list lasting = {0};
    struct list repairs = {0};
    const char *library = usable_path(arena, list->library);
    if (!library)
        return NULL;
    LIST_EACH (const char, entry, existing)
        if (str_glob_any(PROGRAM_ASAN_NAMES, path_base(entry)))
            list_add_unique(arena, &lasting, entry);
    const char *before = list->asan && !lasting.count ? list->asan : "";
    /* Ours goes ahead of other interposers, whose wrappers would hide the real caller from it. */
    list_add(arena, &lasting, library);
    LIST_EACH (const char, entry, existing)
        if (*entry && !str_equal(path_base(entry), "libcudaresolve.so"))
            list_add_unique(arena, &lasting, entry);
    LIST_EACH (const char, path, list->repairs) {
        const char *usable = usable_path(arena, path);
        if (!usable)
            return NULL;
        list_add(arena, &repairs, usable);
    }
    const char *value = str_join(arena, lasting, ":", SIZE_MAX);
    if (!*before && !repairs.count)
        return value;
    return str_printf(arena, "%s" HANDOVER_MARK "%s" HANDOVER_MARK "%s", before, value,
                      str_join(arena, repairs, ":", SIZE_MAX));
}
