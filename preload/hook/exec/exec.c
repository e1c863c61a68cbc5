/* libc's ways to start a program. Each goes on to the next definition of its own name, once. */
#include "base/sys.h"
#include "hook/exec/child.h"
#include "hook/real.h"

#include <linux/prctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    REGISTER_ARGUMENTS = 8
};

/* glibc has this only since 2.34. */
int execveat(int dir, const char *path, char *const arguments[], char *const environment[],
             int flags);

/* In entry.S: calls a function with `count` arguments, of which there are at least
 * REGISTER_ARGUMENTS. */
int entry_call_with(void *function, const void *const *words, size_t count);

/* A function that takes a path, the arguments as an array or one by one, and perhaps an
 * environment. */
struct exec_call {
    void *next, *glibcs;
    bool searches, is_listed, takes_environment;
};

static int call_listed(const struct child *child, void *function, char *const *environment)
{
    size_t count = 0;
    while (child->arguments[count])
        count++;
    size_t total = count + 3 + REGISTER_ARGUMENTS;
    const void **words = memset(__builtin_alloca(total * sizeof *words), 0, total * sizeof *words);
    words[0] = child->path;
    memcpy(words + 1, child->arguments, count * sizeof *words);
    words[count + 2] = environment;
    return entry_call_with(function, words, total);
}

static int start_by_exec(const struct child *child, char *const *environment)
{
    const struct exec_call *call = child->call;
    /* glibc's own function would do just this, with `environ`. */
    if (!call->takes_environment && environment != environ)
        return (child->searches ? GLIBCS_OWN(execvpe)
                                : GLIBCS_OWN(execve))(child->path, child->arguments, environment);
    if (call->is_listed)
        return call_listed(child, call->next, environment);
    return call->takes_environment
               ? ((__typeof__(execve) *)call->next)(child->path, child->arguments, environment)
               : ((__typeof__(execv) *)call->next)(child->path, child->arguments);
}

static int execute(struct exec_call call, const char *path, char *const *arguments,
                   char *const *environment)
{
    return child_start(
        &(struct child){path, call.searches, AT_FDCWD, arguments, environment,
                        .through_environ = !call.takes_environment && call.next != call.glibcs,
                        .start = start_by_exec, .call = &call});
}

#define CALL(name, ...) ((struct exec_call){NEXT(name), GLIBCS_OWN(name), __VA_ARGS__})

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute(CALL(execve, .takes_environment = true), path, arguments, environment);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return execute(CALL(execvpe, .searches = true, .takes_environment = true), name, arguments,
                   environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execute(CALL(execv, .searches = false), path, arguments, environ);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return execute(CALL(execvp, .searches = true), name, arguments, environ);
}

static int execute_listed(struct exec_call call, const char *path, const char *first, va_list rest)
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
    return execute(call, path, arguments,
                   call.takes_environment ? va_arg(rest, char *const *) : environ);
}

#define LISTED(name, ...)                                                                          \
    EXPORTED int name(const char *path, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        /* libc's header says that this is never null, and the compiler would believe it. */       \
        const char *volatile word = first;                                                         \
        int result = execute_listed(CALL(name, .is_listed = true, __VA_ARGS__), path, word, rest); \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED(execl, .searches = false)
LISTED(execlp, .searches = true)
LISTED(execle, .takes_environment = true)

static int start_by_fexecve(const struct child *child, char *const *environment)
{
    return NEXT(fexecve)(child->at, child->arguments, environment);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return child_start(
        &(struct child){"", false, fd, arguments, environment, .start = start_by_fexecve});
}

static int start_by_execveat(const struct child *child, char *const *environment)
{
    __typeof__(execveat) *next = NEXT(execveat);
    int flags = *(const int *)child->call;
    return next ? next(child->at, child->path, child->arguments, environment, flags)
                : (int)NEXT(syscall)(SYS_execveat, child->at, child->path, child->arguments,
                                     environment, flags);
}

EXPORTED int execveat(int dir, const char *path, char *const arguments[], char *const environment[],
                      int flags)
{
    struct child child = {
        path, false, dir, arguments, environment, .start = start_by_execveat, .call = &flags};
    /* With other flags, the call may only check the file. */
    return flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) ? start_by_execveat(&child, environment)
                                                          : child_start(&child);
}

static int start_by_spawn(const struct child *child, char *const *environment)
{
    return (child->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
        child->pid, child->path, child->actions, child->call, child->arguments, environment);
}

/* entry.S exports these two, under the one version of glibc's that they stand for. */
__typeof__(posix_spawn) hook_posix_spawn, hook_posix_spawnp;

#define SPAWN(name, searches)                                                                      \
    __attribute__((used)) int name(                                                                \
        pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                   \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        return child_start(&(struct child){path, searches, AT_FDCWD, arguments, environment,       \
                                           .pid = pid ? pid : &(pid_t){0}, actions,                \
                                           start_by_spawn, attributes});                           \
    }

SPAWN(hook_posix_spawn, false)
SPAWN(hook_posix_spawnp, true)

struct pidfd_call {
    __typeof__(posix_spawn) *next;
    int *descriptor;
    const posix_spawnattr_t *attributes;
};

/* The process id is only for the log. */
static int start_by_pidfd(const struct child *child, char *const *environment)
{
    static void *_Atomic known;
    const struct pidfd_call *call = child->call;
    int error = call->next(call->descriptor, child->path, child->actions, call->attributes,
                           child->arguments, environment);
    pid_t (*get_pid)(int) = real_next(&known, "pidfd_getpid");
    if (!error && call->descriptor && environment != child->environment)
        *child->pid = get_pid(*call->descriptor);
    return error;
}

/* These are like posix_spawn, but give a descriptor in place of the process id. */
__typeof__(posix_spawn) hook_pidfd_spawn, hook_pidfd_spawnp;

#define PIDFD_SPAWN(name, searches)                                                                \
    __attribute__((used)) int hook_##name(                                                         \
        int *descriptor, const char *path, const posix_spawn_file_actions_t *actions,              \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        static void *_Atomic known;                                                                \
        struct pidfd_call call = {real_next(&known, #name), descriptor, attributes};               \
        return child_start(&(struct child){path, searches, AT_FDCWD, arguments, environment,       \
                                           .pid = &(pid_t){0}, actions, start_by_pidfd, &call});   \
    }

PIDFD_SPAWN(pidfd_spawn, false)
PIDFD_SPAWN(pidfd_spawnp, true)

/* The shell that these two start has the library, and its own exec is the one that counts. */
EXPORTED int system(const char *command)
{
    struct arena arena = {0};
    int status = NEXT(system)(child_shell_command(&arena, command));
    arena_release(&arena);
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    struct arena arena = {0};
    FILE *stream = NEXT(popen)(child_shell_command(&arena, command), mode);
    arena_release(&arena);
    return stream;
}

/* A sandbox makes one of these two calls as it installs a seccomp filter. The arguments are passed
 * as those of libc's variadic function are. */
EXPORTED int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d);
EXPORTED int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)
{
    static void *_Atomic known;
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        child_note_sandbox();
    return ((int (*)(int, ...))real_next(&known, "prctl"))(option, a, b, c, d);
}
