#include "base/install.h"

#include "base/file.h"
#include "base/sys.h"
#include "base/version.h"

/* Where a file with a relative path leads from `dir`; NULL if there is none. Only the owner of the
 * directory may have written it, as anyone can to /tmp. */
static const char *follow(struct arena *arena, const char *dir, const char *name)
{
    const char *path = path_join(arena, dir, name);
    struct stat file;
    struct stat parent;
    if (sys_lstat(path, &file) < 0 || sys_stat(dir, &parent) < 0 ||
        (file.st_uid != parent.st_uid && path_is_planted(arena, path, parent.st_uid)))
        return NULL;
    const char *text = file_read(arena, path, PATH_MAX).bytes;
    return text ? path_real(arena, path_join(arena, dir, str_split(arena, text, "\n").items[0]))
                : NULL;
}

/* By its name where that is sure to be right, as paths are shown to people. */
static const char *parent_of(struct arena *arena, const char *dir)
{
    struct stat status;
    bool is_plain = *dir == '/' && *path_base(dir) != '.' && sys_lstat(dir, &status) == 0 &&
                    S_ISDIR(status.st_mode);
    return is_plain ? path_dir(arena, dir) : path_join(arena, dir, "..");
}

const char *install_library(struct arena *arena, const char *prefix)
{
    const char *dir = follow(arena, prefix, "share/cudaresolve/libdir");
    return path_join(arena, dir ? dir : path_join(arena, prefix, "lib"), LIBRARY_NAME);
}

const char *install_file(struct arena *arena, const char *library, const char *name)
{
    const char *dir = path_dir(arena, library);
    const char *prefix = follow(arena, dir, "cudaresolve.prefix");
    return path_join(arena, prefix ? prefix : parent_of(arena, dir), name);
}
