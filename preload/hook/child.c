#include "hook/child.h"

#include "base/handover.h"
#include "base/install.h"
#include "base/sys.h"
#include "base/version.h"
#include "hook/real.h"
#include "hook/start.h"
#include "loader/program.h"
#include "log/log.h"
#include "policy/pins.h"
#include "policy/triage.h"

#include <errno.h>

enum {
    MAX_ON_STACK = 8 * 1024
};

extern char **environ;

struct departure {
    struct arena arena;
    const struct child *child;
    const struct start *start;
    struct variables variables; /* the child's */
    const char *planner;        /* if the program is to have a plan */
    struct list entries;        /* the environment in place of the child's, if it needs another */
    struct list made;           /* those of them that are in the arena */
};

bool child_is_watched(void)
{
    return start_peek() && start_peek()->settings.exec;
}

static bool lacks_library(const struct variables *variables)
{
    const char *preloads = variables->value[VARIABLE_LD_PRELOAD];
    return !preloads || !strstr(preloads, path_base(objects_own_path()));
}

/* False after a chroot, for one. */
static bool can_be_lent(void)
{
    const char *library = objects_own_path();
    return *library == '/' && path_exists(library);
}

static struct list loans(struct arena *arena, const struct start *start, char *const *environment)
{
    struct list entries = {0};
    bool has_preload = false;
    for (char *const *at = environment; at && *at; at++)
        has_preload |= str_after(*at, "LD_PRELOAD=") != NULL;
    for (enum variable i = 0; i < VARIABLE_COUNT; i++)
        if (variable_rows[i].role == ROLE_SETTING && start->variables.value[i])
            list_add(arena, &entries,
                     str_printf(arena, "_%s=%s", variable_rows[i].name, start->variables.value[i]));
    if (entries.count % 2)
        list_add(arena, &entries, HANDOVER_PADDING);
    if (!has_preload)
        list_add(arena, &entries, HANDOVER_LENT_PRELOAD);
    return entries;
}

static const char *lent_preload(struct arena *arena, const struct variables *variables)
{
    const char *own = variables->value[VARIABLE_LD_PRELOAD];
    return str_printf(arena, "LD_PRELOAD=%s" HANDOVER_MARK "%s" HANDOVER_MARK,
                      objects_own_path(), own ? own : "");
}

static void add_made(struct departure *departure, const char *entry)
{
    list_add(&departure->arena, &departure->entries, entry);
    list_add(&departure->arena, &departure->made, entry);
}

/* `program` is NULL if there is to be no planner. */
static void make_environment(struct departure *departure, const char *program, bool lends)
{
    struct arena *arena = &departure->arena;
    for (char *const *at = departure->child->environment; at && *at; at++) {
        if (program && str_after(*at, "LD_"))
            add_made(departure, str_printf(arena, HANDOVER_HIDDEN "%s", *at));
        else if (!str_after(*at, "LD_PRELOAD="))
            list_add(arena, &departure->entries, *at);
    }
    if (lends)
        LIST_EACH_OF (const char, entry,
                      loans(arena, departure->start, departure->child->environment))
            add_made(departure, entry);
    add_made(departure, program ? str_printf(arena, HANDOVER_PROGRAM "=%s", program)
                                : lent_preload(arena, &departure->variables));
}

/* Once the planner has started, a failure can no longer be returned. Since Linux 6.8, execve checks
 * the file before it reads the arguments, which here it cannot. */
static bool is_sure_to_start(const char *path, const struct program *program)
{
    return program_may_run(path) && program_may_run(program->file->path) &&
           program_may_run(program->file->interpreter) &&
           sys_call(SYS_execve, (long)path, -1, 0, 0) == -EFAULT;
}

static const char *find_planner(struct arena *arena)
{
    const char *library = path_real(arena, objects_own_path());
    const char *planner = library ? install_file(arena, library, "bin/cudaresolve") : NULL;
    struct stat status;
    if (planner && program_may_run(planner) && sys_stat(library, &status) == 0 &&
        !path_is_planted(arena, planner, status.st_uid))
        return planner;
    struct list notices = {0};
    notice_add(arena, &notices, "CUDARESOLVE_EXEC", "the library's prefix has no bin/cudaresolve",
               "the dependencies of programs are not repaired");
    log_notices(notices);
    return NULL;
}

/* The PATH that libc searches is the caller's, not the child's. */
static const char *find_program(struct arena *arena, const struct child *child)
{
    const char *search = NULL;
    if (!child->searches)
        return child->path;
    for (char *const *at = environ; at && *at && !search; at++)
        search = str_after(*at, "PATH=");
    return program_find(arena, child->path, search && !*search ? "." : search);
}

/* A path that means the same to the planner; or NULL. */
static const char *lasting_path(struct arena *arena, const char *path)
{
    if (str_glob("/proc/*/exe", path))
        return path_real(arena, path);
    return str_glob_any("/proc/* /dev/fd/*", path) ? NULL : path;
}

static bool is_in_the_lock(struct machine *machine, const struct variables *variables,
                           const char *path, const struct program *program)
{
    struct process *process = process_new(machine, variables, program->file->path);
    const char *arguments[] = {program->prefix.count ? program->prefix.items[0] : path, NULL};
    process->invoked_as =
        process_invocations(machine->arena, process->program->path, path, arguments);
    return pins_load(machine->arena, process).has_program;
}

static void prepare(void *context)
{
    static char *const none[] = {NULL};
    struct departure *departure = context;
    struct arena *arena = &departure->arena;
    const struct child *child = departure->child;
    struct variables *variables = &departure->variables;
    variables_read(variables, child->environment ? child->environment : none);
    bool lends = lacks_library(variables);
    for (enum variable i = 0; lends && i < VARIABLE_COUNT; i++)
        if (variable_rows[i].role == ROLE_SETTING && !variables->value[i])
            variables->value[i] = departure->start->variables.value[i];
    struct settings settings = settings_read(variables);
    const char *path = find_program(arena, child);
    /* A handover means that the child has its plan. */
    if (!path || !settings.exec || settings.mode == MODE_OFF || (lends && !can_be_lent()) ||
        handover_parts(variables->value[VARIABLE_LD_PRELOAD]).lasting)
        return;
    struct machine machine = machine_here(arena, NULL);
    struct program program = program_resolve(&machine, path, NULL);
    if (!program.file->interpreter)
        return;
    struct rules rules = rules_load(arena, variables, objects_own_path());
    bool wanted = (settings.locked && is_in_the_lock(&machine, variables, path, &program)) ||
                  triage_wants_a_plan(&machine, variables, &rules, program.file);
    if ((!wanted && !lends) || program_obstacle(program.file))
        return;
    path = lasting_path(arena, path);
    const char *planner =
        wanted && path && is_sure_to_start(path, &program) ? find_planner(arena) : NULL;
    if (planner || lends)
        make_environment(departure, planner ? path : NULL, lends);
    departure->planner = planner;
}

static size_t size_of(const struct departure *departure)
{
    size_t size = (departure->entries.count + 1) * sizeof(char *);
    LIST_EACH (const char, entry, departure->made)
        size += strlen(entry) + 1;
    return size + (departure->planner ? strlen(departure->planner) + 1 : 0);
}

static char *move(char **room, const char *string)
{
    size_t size = strlen(string) + 1;
    char *copy = memcpy(*room, string, size);
    *room += size;
    return copy;
}

static char **move_all(struct departure *departure, char **entries)
{
    char *room = (char *)(entries + departure->entries.count + 1);
    size_t made = 0;
    for (size_t i = 0; i < departure->entries.count; i++) {
        entries[i] = departure->entries.items[i];
        if (made < departure->made.count && entries[i] == departure->made.items[made])
            entries[i] = move(&room, departure->made.items[made++]);
    }
    entries[departure->entries.count] = NULL;
    departure->planner = departure->planner ? move(&room, departure->planner) : NULL;
    return entries;
}

int child_start(const struct child *child)
{
    if (!child_is_watched())
        return child->start(child, child->path, child->environment);
    int errno_before = errno;
    struct departure departure = {.child = child, .start = start_peek()};
    bool changes = child->path && arena_guard(&departure.arena, prepare, &departure) &&
                   departure.entries.count;
    size_t size = changes ? size_of(&departure) : 0;
    /* What is mapped when a child of vfork executes stays in its parent. */
    bool on_stack = !child->returns && size <= MAX_ON_STACK;
    char **entries = on_stack ? __builtin_alloca(size + 1) : arena_try(&departure.arena, size);
    entries = changes && entries ? move_all(&departure, entries) : NULL;
    if (on_stack)
        arena_release(&departure.arena);
    errno = errno_before;
    int result =
        entries ? child->start(child, departure.planner ? departure.planner : child->path, entries)
                : -1;
    arena_release(&departure.arena);
    return result == 0 ? 0 : child->start(child, child->path, child->environment);
}

static void add_quoted(struct buf *line, const char *text)
{
    buf_add(line, "'");
    for (; *text; text++)
        buf_add_bytes(line, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    buf_add(line, "' ");
}

struct wrapping {
    struct buf *line;
    const char *command;
    char *const *environment;
    struct variables variables;
};

static void wrap(void *context)
{
    const struct wrapping *wrapping = context;
    struct arena *arena = wrapping->line->arena;
    struct list entries = loans(arena, start_peek(), wrapping->environment);
    list_add(arena, &entries, lent_preload(arena, &wrapping->variables));
    buf_add(wrapping->line, "export ");
    LIST_EACH (const char, entry, entries)
        add_quoted(wrapping->line, entry);
    buf_add(wrapping->line, "; exec /bin/sh -c -- ");
    add_quoted(wrapping->line, wrapping->command);
    buf_add(wrapping->line, "sh");
}

void child_wrap_command(struct buf *wrapped, const char *command, char *const *environment)
{
    struct wrapping wrapping = {wrapped, command, .environment = environment};
    if (environment)
        variables_read(&wrapping.variables, environment);
    if (command && lacks_library(&wrapping.variables) && can_be_lent() &&
        (!arena_guard(wrapped->arena, wrap, &wrapping) || wrapped->failed))
        wrapped->length = 0;
}
