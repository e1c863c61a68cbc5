#include "doctor/loading/loading.h"

#include "base/sys.h"
#include "places/runfiles.h"

#include <limits.h>
#include <unistd.h>

enum {
    MAX_WRAPPER_SIZE = 65536
};

const char *runfiles_of(const struct lookup_context *context)
{
    struct arena *arena = context->facts->arena;
    const char *own = path_ancestor(arena, context->lookup->decision.caller, "*.runfiles");
    if (own || context->is_stale)
        return own;
    struct place_query query = request_query(context->resolver, &context->lookup->request);
    LIST_EACH_OF (const struct runfiles, runfiles, runfiles_locate(&query))
        if (runfiles->dir)
            return runfiles->dir;
    return NULL;
}

bool runfiles_is_output(const char *path)
{
    return path && str_glob_any("*.runfiles/* */_solib_* */bazel-out/* */bazel-bin/*", path);
}

bool runfiles_is_wrapper(struct arena *arena, const char *path)
{
    const char *text = file_read(arena, path, MAX_WRAPPER_SIZE).bytes;
    return text && str_glob("#!/bin/sh\n*\ntool=*/cudaresolve*\nactual=*", text);
}

const char *runfiles_package(struct facts *facts, const char *runfiles)
{
    const char *dir = path_real(facts->arena, path_dir(facts->arena, runfiles));
    const char *out = dir ? strstr(dir, "/bazel-out/") : NULL;
    const char *bin = out ? strstr(out, "/bin") : NULL;
    return bin ? bin + strlen("/bin") + (bin[strlen("/bin")] == '/') : NULL;
}

/* A source file's package is the nearest directory with a BUILD file. */
static size_t package_length(struct facts *facts, const char *runfiles, const char *path,
                             const char *inside)
{
    struct arena *arena = facts->arena;
    char *target = arena_alloc(arena, PATH_MAX);
    bool is_link = sys_readlink(path, target, PATH_MAX - 1) > 0;
    const char *package = runfiles_package(facts, runfiles);
    for (const char *dir = inside; is_link && str_ends(target, inside);) {
        dir = strchr(dir, '/') ? path_dir(arena, dir) : "";
        const char *source =
            str_printf(arena, "%.*s%s", (int)(strlen(target) - strlen(inside)), target, dir);
        if (path_exists(path_join(arena, source, "BUILD")) ||
            path_exists(path_join(arena, source, "BUILD.bazel")))
            return strlen(dir);
        if (!*dir)
            break;
    }
    return package && (!*package || path_is_under(inside, package)) ? strlen(package)
           : strchr(inside, '/') ? (size_t)(strrchr(inside, '/') - inside)
                                 : 0;
}

const char *runfiles_label(struct facts *facts, const char *runfiles, const char *path)
{
    struct arena *arena = facts->arena;
    struct list copies = {0};
    const char *name = path_base(path);
    if (path_is_under(path, runfiles))
        list_add(arena, &copies, path);
    for (const char *stars = "*/"; !copies.count && strlen(stars) < 16;
         stars = str_printf(arena, "*/%s", stars))
        listing_glob(&facts->machine->listings, runfiles, str_printf(arena, "%s%s", stars, name),
                     &copies);
    LIST_EACH (const char, copy, copies) {
        const char *repository = copy + strlen(runfiles) + 1;
        repository = strstr(repository, "/external/")
                         ? strstr(repository, "/external/") + strlen("/external/")
                         : repository;
        const char *inside = strchr(repository, '/');
        if (!inside++ || strstr(copy, "/_solib_"))
            continue;
        bool is_own =
            str_after(repository, "_main/") || str_after(repository, "__main__/") ||
            path_exists(str_printf(
                arena, "%s/%.*s%s%s%.*s", runfiles, (int)(inside - repository), repository,
                runfiles_package(facts, runfiles) ? runfiles_package(facts, runfiles) : "", "/",
                (int)(strlen(path_base(runfiles)) - strlen(".runfiles")), path_base(runfiles)));
        size_t length = package_length(facts, runfiles, copy, inside);
        return str_printf(
            arena, "%s%.*s//%.*s:%s",
            is_own                                                                       ? ""
            : strpbrk(str_slice(arena, repository, (size_t)(inside - repository)), "~+") ? "@@"
                                                                                         : "@",
            is_own ? 0 : (int)(inside - repository) - 1, repository, (int)length, inside,
            inside + length + (length > 0));
    }
    return NULL;
}
