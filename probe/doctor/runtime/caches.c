#include "base/path.h"
#include "base/sys.h"
#include "doctor/loading/loading.h"
#include "doctor/runtime/runtime.h"
#include "doctor/text/text.h"
#include "formats/pattern.h"
#include "knowledge/runtime.h"
#include "system/door.h"

#include <unistd.h>

static const char *mount_of(struct arena *arena, const char *dir)
{
    struct stat own, above;
    dir = path_real(arena, dir) ? path_real(arena, dir) : dir;
    sys_stat(dir, &own);
    while (!str_equal(dir, "/") && sys_stat(path_dir(arena, dir), &above) == 0 &&
           above.st_dev == own.st_dev)
        dir = path_dir(arena, dir);
    return dir;
}

const char *caches_obstacle(struct arena *arena, const char *path)
{
    for (const char *whole = path; *path == '/' && !path_is_dir(path); path = path_dir(arena, path))
        if (path != whole && path_exists(path))
            return str_printf(arena, "%s is not a directory", path);
    struct statvfs volume = door_volume(path);
    const char *flaw = volume.f_flag & ST_NOEXEC             ? "is mounted noexec"
                       : volume.f_flag & ST_RDONLY           ? "is mounted read-only"
                       : volume.f_blocks && !volume.f_bavail ? "is full"
                                                             : NULL;
    if (flaw)
        return str_printf(arena, "%s %s", mount_of(arena, path), flaw);
    return sys_access(path, W_OK | X_OK) != 0
               ? str_printf(arena, "this user may not write to %s", path)
               : NULL;
}

static const char *variable_for(const struct facts *facts, const char *path)
{
    const struct cache_row *row;
    for (size_t i = 0; (row = runtime_cache(i)); i++) {
        const char *dir = facts_variable(facts, row->variable);
        /* An error may name the first of its parents that could not be made. */
        if (!dir && row->is_in_home && str_equal(path, facts_variable(facts, "HOME")) &&
            facts->command->output &&
            pattern_has_phrase(facts->command->output, runtime_marks_of(row->variable)))
            return row->variable;
        if (dir && *dir == '/' && (str_after(path, dir) || (path[1] && str_after(dir, path))))
            return row->variable;
    }
    return runtime_cache_variable(path);
}

/* The user's own places come first. Frameworks make the last part of the path themselves. */
static const char *spare_for(struct facts *facts, const char *variable)
{
    struct arena *arena = facts->arena;
    const char *home = facts_variable(facts, "HOME");
    const char *user = variables_first(&facts->environment->variables, ROLE_USER);
    const char *bases[] = {facts_variable(facts, "XDG_CACHE_HOME"),
                           home ? path_join(arena, home, ".cache") : NULL,
                           facts_variable(facts, "XDG_RUNTIME_DIR"),
                           facts_variable(facts, "TMPDIR"),
                           "/var/tmp",
                           "/tmp",
                           path_absolute(arena, ".")};
    char *name = str_copy(arena, variable);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : *at | 0x20);
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        const char *dir =
            bases[i] && *bases[i] == '/'
                ? path_join(arena, bases[i], user ? str_printf(arena, "%s-%s", name, user) : name)
                : NULL;
        if (dir && !caches_obstacle(arena, dir))
            return dir;
    }
    return NULL;
}

struct cache_fault caches_examine(struct facts *facts)
{
    struct list paths = {0};
    LIST_EACH (const struct sign, sign, facts->text->signs)
        if (sign->message->row->form == FORM_CACHE && *sign->message->parts[0] == '/' &&
            facts_has_failed(facts))
            list_add(facts->arena, &paths, sign->message->parts[0]);
    LIST_EACH (const struct lookup_context, context, facts->loading->lookups)
        if (lookup_is_unmappable(context))
            list_add(facts->arena, &paths, context->lookup->decision.name);
    LIST_EACH (const char, path, paths) {
        const char *variable = variable_for(facts, path);
        const char *obstacle = variable ? caches_obstacle(facts->arena, path) : NULL;
        if (obstacle)
            return (struct cache_fault){path, obstacle, variable, spare_for(facts, variable)};
    }
    return (struct cache_fault){0};
}
