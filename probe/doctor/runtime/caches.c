#include "base/path.h"
#include "base/sys.h"
#include "doctor/loading/loading.h"
#include "doctor/runtime/runtime.h"
#include "doctor/text/text.h"
#include "formats/pattern.h"
#include "knowledge/runtime.h"
#include "system/door.h"

#include <unistd.h>

#define TRACEBACK "Traceback (most recent call last)"
#define QUOTA "Disk quota exceeded"

static const char *mount_of(struct arena *arena, const char *dir)
{
    struct stat own, above;
    while (*dir == '/' && !path_exists(dir))
        dir = path_dir(arena, dir);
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
        if (!dir && row->in_home && str_equal(path, facts_variable(facts, "HOME")) &&
            facts->command->output &&
            pattern_has_phrase(facts->command->output, runtime_marks_of(row->variable)))
            return row->variable;
        if (dir && *dir == '/' && (str_after(path, dir) || (path[1] && str_after(dir, path))))
            return row->variable;
    }
    return runtime_cache_variable(path);
}

/* The user's own places come first. Frameworks make the last part of the path themselves. `spent`
 * is a file system to keep off; or NULL. */
static const char *spare_for(struct facts *facts, const char *variable, const char *spent)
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
        if (dir && !caches_obstacle(arena, dir) &&
            (!spent || !str_equal(mount_of(arena, dir), spent)))
            return dir;
    }
    return NULL;
}

static const char *last_traceback(const struct facts *facts)
{
    const char *trace = facts->command->output ? facts->command->output : "";
    for (const char *at = trace; *at && (at = strstr(at + 1, TRACEBACK));)
        trace = at;
    return trace;
}

/* NULL if that is not known. */
static const char *dir_of(const struct facts *facts, const struct cache_row *row)
{
    const char *dir = facts_variable(facts, row->variable);
    const char *home = facts_variable(facts, "HOME");
    return dir || !home || !row->in_home ? dir : path_join(facts->arena, home, row->in_home);
}

/* A write that fails names no file, but its traceback shows whose cache it was for. */
static struct list caches_in_traceback(struct facts *facts)
{
    struct list dirs = {0};
    const struct cache_row *row;
    for (size_t i = 0; (row = runtime_cache(i)); i++)
        if (row->writer && pattern_has_phrase(last_traceback(facts), row->writer))
            list_add_unique(facts->arena, &dirs, dir_of(facts, row));
    return dirs;
}

/* As a job that was killed, or a full disk, leaves it. */
static bool is_damaged(struct facts *facts, const char *path)
{
    if (str_glob_any("*.so *.cubin", path))
        return path_exists(path) && (facts_file(facts, path)->state == ELF_NOT_ELF ||
                                     facts_file(facts, path)->state == ELF_DAMAGED);
    const char *text =
        str_glob_any("*.json *.py", path) ? small_file_text(facts->arena, path) : NULL;
    return text && !str_glob_any("*} *\n", text);
}

/* How the name of a file ends that gives this error when it is damaged; or NULL. */
static const char *suffix_for(const char *error)
{
    static const char *const rows[][2] = {{"JSONDecodeError", ".json"},
                                          {"SyntaxError", ".py"},
                                          {"image is invalid|INVALID_IMAGE", ".cubin"},
                                          {"file too short|invalid ELF header", ".so"}};
    for (size_t i = 0; error && i < COUNT_OF(rows); i++)
        if (pattern_has_phrase(error, rows[i][0]))
            return rows[i][1];
    return NULL;
}

/* The line of the innermost frame that does more than parse JSON; or "". */
static const char *last_frame(struct arena *arena, const char *trace)
{
    const char *last = "";
    LIST_EACH_OF (const char, line, str_split(arena, trace, "\n"))
        if (strstr(line, "File \"") && !strstr(line, "/json/"))
            last = line;
    return last;
}

/* The error need not name the file that could not be read, so Triton's cache is searched. */
static struct cache_fault damaged_cache(struct facts *facts, const char *suffix)
{
    struct arena *arena = facts->arena;
    const char *trace = last_traceback(facts);
    struct list paths = str_split(arena, trace, " \r\n:'\"");
    const struct cache_row *row;
    for (size_t i = 0; (row = runtime_cache(i)); i++) {
        const char *dir = row->entries ? dir_of(facts, row) : NULL;
        if (dir && pattern_has_phrase(last_frame(arena, trace), runtime_marks_of(row->variable)))
            listing_glob(&facts->machine->listings, dir, row->entries, &paths);
    }
    LIST_EACH (const char, path, paths) {
        const char *variable =
            *path == '/' && str_ends(path, suffix) ? variable_for(facts, path) : NULL;
        /* The user's own script may lie where a variable puts a cache. */
        const char *marks = variable && str_ends(path, ".py") ? runtime_marks_of(variable) : NULL;
        if (!variable || (str_ends(path, ".py") && !(marks && pattern_has_phrase(trace, marks))) ||
            !is_damaged(facts, path))
            continue;
        const char *spare = spare_for(facts, variable, NULL);
        while (spare && path_exists(spare))
            spare = str_printf(arena, "%s-new", spare);
        return (struct cache_fault){path, "a file in it is damaged", variable, spare,
                                    .is_damaged = true};
    }
    return (struct cache_fault){0};
}

struct cache_fault caches_examine(struct facts *facts)
{
    struct arena *arena = facts->arena;
    const char *error = facts_has_failed(facts) ? facts->text->last_error : NULL;
    bool lacks_quota = error && strstr(error, QUOTA);
    struct list paths =
        error && (str_ends(error, QUOTA) || str_ends(error, "No space left on device"))
            ? caches_in_traceback(facts)
            : (struct list){0};
    LIST_EACH (const struct sign, sign, facts->text->signs)
        if (sign->message->row->form == FORM_CACHE && *sign->message->parts[0] == '/' &&
            facts_has_failed(facts))
            list_add(facts->arena, &paths, sign->message->parts[0]);
    LIST_EACH (const struct lookup_context, context, facts->loading->lookups)
        if (lookup_is_unmappable(context))
            list_add(facts->arena, &paths, context->lookup->decision.name);
    LIST_EACH (const char, path, paths) {
        const char *variable = variable_for(facts, path);
        const char *obstacle = variable ? caches_obstacle(arena, path) : NULL;
        const char *spent = variable && !obstacle && lacks_quota ? mount_of(arena, path) : NULL;
        if (spent)
            obstacle = str_printf(arena, "this user's quota on %s is used up", spent);
        if (obstacle)
            return (struct cache_fault){path, obstacle, variable,
                                        .spare = spare_for(facts, variable, spent)};
    }
    return suffix_for(error) ? damaged_cache(facts, suffix_for(error)) : (struct cache_fault){0};
}
