#include "places/prefix.h"

#include "base/file.h"
#include "places/python.h"

#define MARKERS "conda-meta pyvenv.cfg .spack math_libs"
#define SYSTEM_PREFIXES "/ /usr /usr/local"

#define LIBRARY_DIRS                                                                               \
    "lib lib64 targets/" ELF_HOST_NAME "-linux/lib targets/sbsa-linux/lib "                        \
    "lib/" ELF_HOST_NAME "-linux-gnu nvvm/lib64 extras/CUPTI/lib64 _internal "                     \
    "cuda/[0-9]*/lib64 math_libs/[0-9]*/lib64 comm_libs/[0-9]*/*/lib"

/* Where wheels are unpacked, besides the top of a frozen application. */
#define SITE_DIRS "_internal lib/python*/site-packages"

enum {
    MAX_SPEC_SIZE = 16 * 1024 * 1024,
    SPACK_HASH_LENGTH = 32
};

static const char *marked_prefix(struct arena *arena, const char *path)
{
    struct list markers = str_split(arena, MARKERS, " ");
    for (const char *dir = path; strlen(dir) > 1; dir = path_dir(arena, dir))
        LIST_EACH (const char, marker, markers)
            if (path_exists(path_join(arena, dir, marker)))
                return dir;
    return NULL;
}

const char *prefix_holding(struct resolver *resolver, const char *path)
{
    struct arena *arena = resolver->arena;
    if (*path != '/')
        return NULL;
    const char *dir = path_dir(arena, path);
    const char *prefix = marked_prefix(arena, dir);
    if (!prefix) {
        const char *site = python_site_of(arena, dir);
        const char *part =
            path_ancestor(arena, site ? site : dir, "bin lib lib64 libexec _internal");
        prefix = part ? path_dir(arena, part) : dir;
    }
    return str_glob_any(SYSTEM_PREFIXES, prefix) ? NULL : prefix;
}

struct list prefix_library_dirs(struct resolver *resolver, const char *prefix)
{
    struct list dirs = {0};
    struct list sites = {0};
    resolver_glob(resolver, prefix, LIBRARY_DIRS, &dirs);
    list_add(resolver->arena, &sites, prefix);
    resolver_glob(resolver, prefix, SITE_DIRS, &sites);
    LIST_EACH (const char, site, sites)
        list_extend(resolver->arena, &dirs, python_library_dirs(resolver, site));
    return dirs;
}

/* ROOT/{cuda,math_libs,comm_libs}/X.Y/... */
static void add_hpc_sdk_dirs(struct resolver *resolver, const char *path, struct list *dirs)
{
    struct arena *arena = resolver->arena;
    const char *part = path_ancestor(arena, path, "cuda math_libs comm_libs");
    if (!part || !path[strlen(part)])
        return;
    struct release release = release_parse(path + strlen(part) + 1, NULL);
    if (release.count == 2)
        resolver_glob(resolver, path_dir(arena, part),
                      str_printf(arena, "cuda/%s/lib64 math_libs/%s/lib64 comm_libs/%s/*/lib",
                                 release.text, release.text, release.text),
                      dirs);
}

/* Spack names a prefix NAME-VERSION-HASH, and lists the hashes that it depends on in spec.json. */
static void add_spack_dirs(struct resolver *resolver, const char *path, struct list *dirs)
{
    struct arena *arena = resolver->arena;
    const char *prefix = path_ancestor(arena, path, "*-????????????????????????????????");
    if (!prefix)
        return;
    const char *spec =
        file_read(arena, path_join(arena, prefix, ".spack/spec.json"), MAX_SPEC_SIZE).bytes;
    if (!spec)
        return;
    struct list packages = {0};
    resolver_glob(resolver, path_dir(arena, prefix), "cu*-* n[cv]*-*", &packages);
    resolver_glob(resolver, path_dir(arena, path_dir(arena, prefix)), "*/cu*-* */n[cv]*-*",
                  &packages);
    LIST_EACH (const char, package, packages) {
        const char *hash = strrchr(package, '-') + 1;
        if (strlen(hash) == SPACK_HASH_LENGTH && strstr(spec, hash))
            resolver_glob(resolver, package, LIBRARY_DIRS, dirs);
    }
}

struct list prefix_companion_dirs(struct resolver *resolver, const char *path)
{
    struct list dirs = {0};
    add_hpc_sdk_dirs(resolver, path, &dirs);
    add_spack_dirs(resolver, path, &dirs);
    return dirs;
}
