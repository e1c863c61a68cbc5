#include "exec/preload_list.h"

#include "base/handover.h"
#include "base/path.h"
#include "base/sys.h"
#include "base/version.h"
#include "loader/program.h"

#include <unistd.h>

/* LD_PRELOAD has no quoting. */
static bool is_usable(const char *path)
{
    return !strchr(path, ' ') && !strchr(path, ':') && !strchr(path, '$');
}

static const char *private_dir(struct arena *arena, const struct environment *environment)
{
    const char *base = environment_get(environment->entries, "XDG_RUNTIME_DIR");
    if (!base || *base != '/' || !is_usable(base) || sys_access(base, W_OK) != 0)
        base = "/tmp";
    const char *dir = str_printf(arena, "%s/cudaresolve-%u", base, sys_geteuid());
    struct stat status;
    sys_call(SYS_mkdirat, AT_FDCWD, (long)dir, 0700, 0);
    bool ours = sys_lstat(dir, &status) == 0 && S_ISDIR(status.st_mode) &&
                status.st_uid == sys_geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
    return ours ? dir : NULL;
}

/* A link to the file's directory gives it a plain name, and leaves its
 * $ORIGIN working. */
static const char *usable_path(struct arena *arena, const struct environment *environment,
                               const char *path)
{
    if (is_usable(path))
        return path;
    const char *dir = path_dir(arena, path);
    const char *links = is_usable(path_base(path)) ? private_dir(arena, environment) : NULL;
    const char *link = links ? str_printf(arena, "%s/%016lx", links, str_hash(0, dir)) : NULL;
    if (link)
        sys_call(SYS_symlinkat, (long)dir, AT_FDCWD, (long)link, 0);
    if (link && str_equal(path_real(arena, link), path_real(arena, dir)))
        return path_join(arena, link, path_base(path));
    return NULL;
}

/* What children inherit. A shared ASan runtime stays first; ours goes ahead of other interposers,
 * whose wrappers would hide the real caller from it. */
static struct list lasting_entries(struct arena *arena, const char *inherited, const char *library)
{
    struct list existing = str_split(arena, inherited, " :");
    struct list lasting = {0};
    LIST_EACH (const char, entry, existing)
        if (str_glob_any(PROGRAM_ASAN_NAMES, path_base(entry)))
            list_add_unique(arena, &lasting, entry);
    list_add(arena, &lasting, library);
    LIST_EACH (const char, entry, existing)
        if (*entry && !str_equal(path_base(entry), LIBRARY_NAME))
            list_add_unique(arena, &lasting, entry);
    return lasting;
}

struct preload_list preload_list_make(struct arena *arena, const struct environment *environment,
                                      struct list repairs, bool planned)
{
    struct list usable = {0};
    const char *library = usable_path(arena, environment, environment->library);
    if (!library)
        return (struct preload_list){.unusable = environment->library};
    LIST_EACH (const char, path, repairs) {
        list_add(arena, &usable, usable_path(arena, environment, path));
        if (!usable.items[usable.count - 1])
            return (struct preload_list){.unusable = path};
    }
    const char *inherited = environment->variables.value[VARIABLE_LD_PRELOAD];
    struct list lasting = lasting_entries(arena, inherited, library);
    const char *before = "";
    const char *value = str_join(arena, lasting, ":", SIZE_MAX);
    if (environment->is_a_childs) {
        value = inherited ? inherited : "";
        before = strstr(value, path_base(library)) ? "" : library;
    }
    if (*before || usable.count || planned)
        value = str_printf(arena, "%s" HANDOVER_MARK "%s" HANDOVER_MARK "%s", before, value,
                           str_join(arena, usable, ":", SIZE_MAX));
    return (struct preload_list){.value = value};
}
