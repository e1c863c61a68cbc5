/* libc's ways to start a program. Each goes on to the next definition of its own kind. */
#include "base/path.h"
#include "base/sys.h"
#include "hook/child.h"
#include "hook/real.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic known;                                                                \
        (__typeof__(name) *)real_next(&known, #name);                                              \
    })

/* glibc has this only since 2.34. */
int execveat(int dir, const char *path, char *const arguments[], char *const environment[],
             int flags);

static int start_by_exec(const struct child *child, const char *path, char *const *environment)
{
    return child->searches ? NEXT(execvpe)(path, child->call, environment)
                           : NEXT(execve)(path, child->call, environment);
}

static int execute(const char *path, bool searches, char *const *arguments,
                   char *const *environment)
{
    return child_start(
        &(struct child){path, searches, environment, start_by_exec, arguments, false});
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute(path, false, arguments, environment);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return execute(name, true, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return child_is_watched() ? execute(path, false, arguments, environ)
                              : NEXT(execv)(path, arguments);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return child_is_watched() ? execute(name, true, arguments, environ)
                              : NEXT(execvp)(name, arguments);
}

enum listed {
    LISTED_PLAIN,
    LISTED_SEARCHING,
    LISTED_WITH_ENVIRONMENT
};

static int execute_listed(enum listed kind, const char *path, const char *first, va_list rest)
{
    va_list counting;
    size_t count = 1;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **arguments = __builtin_alloca(count * sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    if (kind == LISTED_WITH_ENVIRONMENT)
        return execve(path, arguments, va_arg(rest, char *const *));
    return kind == LISTED_SEARCHING ? execvp(path, arguments) : execv(path, arguments);
}

#define LISTED(name, kind)                                                                         \
    EXPORTED int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        /* libc's header says that this is never null, and the compiler would believe it. */       \
        const char *volatile word = first;                                                         \
        int result = execute_listed(kind, path, word, rest);                                       \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED(execl, LISTED_PLAIN)
LISTED(execlp, LISTED_SEARCHING)
LISTED(execle, LISTED_WITH_ENVIRONMENT)

struct by_descriptor {
    int dir;
    const char *path; /* NULL for fexecve */
    char *const *arguments;
    int flags;
};

static int start_by_descriptor(const struct child *child, const char *path,
                               char *const *environment)
{
    const struct by_descriptor *call = child->call;
    if (path != child->path)
        return NEXT(execve)(path, call->arguments, environment);
    if (!call->path)
        return NEXT(fexecve)(call->dir, call->arguments, environment);
    __typeof__(execveat) *next = NEXT(execveat);
    if (next)
        return next(call->dir, call->path, call->arguments, environment, call->flags);
    errno = (int)-sys_call6(SYS_execveat, call->dir, (long)call->path, (long)call->arguments,
                            (long)environment, call->flags, 0);
    return -1;
}

struct naming {
    struct arena arena;
    const struct by_descriptor *call;
    const char *path;
};

/* The planner needs a path, as the descriptor may not outlive an exec. */
static void name_file(void *context)
{
    struct naming *naming = context;
    struct arena *arena = &naming->arena;
    const struct by_descriptor *call = naming->call;
    const char *name = call->path ? call->path : "";
    if (*name == '/' || call->dir == AT_FDCWD) {
        naming->path = name;
        return;
    }
    const char *base = path_real(arena, str_printf(arena, "/proc/self/fd/%d", call->dir));
    naming->path = base && *name ? path_join(arena, base, name) : base;
}

static int execute_by_descriptor(struct by_descriptor call, char *const *environment)
{
    struct naming naming = {.call = &call};
    char *path = NULL;
    if (child_is_watched() && !(call.flags & ~AT_EMPTY_PATH) &&
        arena_guard(&naming.arena, name_file, &naming) && naming.path &&
        strlen(naming.path) < PATH_MAX) {
        path = __builtin_alloca(strlen(naming.path) + 1);
        memcpy(path, naming.path, strlen(naming.path) + 1);
    }
    arena_release(&naming.arena);
    return child_start(
        &(struct child){path, false, environment, start_by_descriptor, &call, false});
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return execute_by_descriptor((struct by_descriptor){fd, .arguments = arguments}, environment);
}

EXPORTED int execveat(int dir, const char *path, char *const arguments[], char *const environment[],
                      int flags)
{
    return execute_by_descriptor((struct by_descriptor){dir, path, arguments, flags}, environment);
}

struct spawning {
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *arguments;
};

static int start_by_spawn(const struct child *child, const char *path, char *const *environment)
{
    const struct spawning *call = child->call;
    return (child->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
        call->pid, path, call->actions, call->attributes, call->arguments, environment);
}

/* entry.S exports these two, under the one version of glibc's that they stand for. */
__typeof__(posix_spawn) hook_posix_spawn, hook_posix_spawnp;

#define SPAWN(name, searches)                                                                      \
    __attribute__((used)) int name(                                                                \
        pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                   \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        struct spawning call = {pid, actions, attributes, arguments};                              \
        return child_start(                                                                        \
            &(struct child){path, searches, environment, start_by_spawn, &call, true});            \
    }

SPAWN(hook_posix_spawn, false)
SPAWN(hook_posix_spawnp, true)

/* The shell that these two start has the library, and its own exec is the one that counts. */
static const char *shell_command(struct buf *wrapped, const char *command)
{
    if (child_is_watched())
        child_wrap_command(wrapped, command, environ);
    return wrapped->length ? wrapped->text : command;
}

EXPORTED int system(const char *command)
{
    struct arena arena = {0};
    int status = NEXT(system)(shell_command(&(struct buf){.arena = &arena}, command));
    arena_release(&arena);
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    struct arena arena = {0};
    FILE *stream = NEXT(popen)(shell_command(&(struct buf){.arena = &arena}, command), mode);
    arena_release(&arena);
    return stream;
}
