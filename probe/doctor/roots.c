#include "doctor/roots.h"

#include "base/file.h"
#include "base/path.h"
#include "base/str.h"
#include "base/sys.h"

#define RELEASE_FILES "etc/os-release usr/lib/os-release"
#define SYSTEM_FILES RELEASE_FILES " etc/ld.so.cache etc/ld.so.conf etc/passwd"
#define INSIDE "; name it with --root"

/* A link in another root may lead nowhere here. */
static bool has_any(struct arena *arena, const char *dir, const char *names)
{
    struct stat status;
    LIST_EACH_OF (const char, name, str_split(arena, names, " "))
        if (sys_lstat(path_join(arena, dir, name), &status) == 0)
            return true;
    return false;
}

static bool is_root(struct arena *arena, const char *dir, const char *marks)
{
    return has_any(arena, dir, marks) && has_any(arena, dir, "lib lib64 usr") &&
           !file_is_same(dir, "/") && !file_is_same(dir, "/usr");
}

bool roots_has_system(struct arena *arena, const char *dir)
{
    return has_any(arena, dir, SYSTEM_FILES) && has_any(arena, dir, "lib lib64");
}

const char *roots_objection(struct arena *arena, const char *dir)
{
    if (has_any(arena, dir, "oci-layout") ||
        (has_any(arena, dir, "manifest.json") && has_any(arena, dir, "repositories")))
        return "it is a container image; examine it by itself";
    return is_root(arena, dir, SYSTEM_FILES)
               ? "it is a root file system, with libraries of its own" INSIDE
               : NULL;
}

const char *roots_objection_around(struct arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    for (const char *dir = real; dir && strlen(dir = path_dir(arena, dir)) > 1;)
        if (is_root(arena, dir, RELEASE_FILES))
            return str_printf(arena, "it is part of the root file system %s" INSIDE, dir);
    return roots_objection(arena, path);
}
