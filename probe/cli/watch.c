#include "cli/watch.h"

#include "cli/cli.h"
#include "launch/environment.h"
#include "loader/program.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The terminal signals the command too. What is sent to this process alone is passed on. */
static int wait_for(pid_t child, const sigset_t *signals)
{
    int status = 0;
    siginfo_t signal;
    while (waitpid(child, &status, WNOHANG) == 0)
        if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
            signal.si_code != SI_KERNEL)
            kill(child, signal.si_signo);
    return status;
}

/* Returns the command's status as from waitpid, or -1. The signals stay blocked, so that a second
 * Ctrl-C does not cost the report. */
static int run_to_end(struct arena *arena, char **argv, char *const *entries)
{
    static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        _exit(cli_start(arena, argv, entries));
    }
    return child < 0 ? -1 : wait_for(child, &signals);
}

const char *watch_find(struct arena *arena, const char *subcommand, char **argv,
                       char *const *entries)
{
    const char *program =
        *argv ? program_find(arena, *argv, environment_get(entries, "PATH")) : NULL;
    if (!*argv)
        cli_complain(arena, "%s needs a command; try 'cudaresolve %s --help'", subcommand,
                     subcommand);
    else if (!cli_library(arena))
        cli_complain(arena, CLI_NO_LIBRARY);
    else if (!program || !program_may_run(program))
        cli_complain(arena, "%s: %s", *argv,
                     program && path_exists(program) ? "it cannot be executed"
                                                     : "there is no such command");
    else
        return program;
    return NULL;
}

struct watched watch_command(struct arena *arena, char **argv, char *const *entries,
                             const char *variable)
{
    const char *base = environment_get(environ, "TMPDIR");
    char *dir = str_printf(arena, "%s/cudaresolve-XXXXXX", base && *base == '/' ? base : "/tmp");
    if (!mkdtemp(dir)) {
        cli_complain(arena, "%s: %s", path_dir(arena, dir), strerror(errno));
        return (struct watched){.status = -1};
    }
    const char *path = path_join(arena, dir, "trace");
    int status = run_to_end(arena, argv, environment_with(arena, entries, variable, path));
    if (status == -1)
        cli_complain(arena, "cannot start a process: %s", strerror(errno));
    struct watched watched = {status, fopen(path, "re")};
    unlink(path);
    rmdir(dir);
    return watched;
}

bool watch_would_overwrite(struct arena *arena, const char *output, char **argv)
{
    for (; output && *argv; argv++) {
        if (str_equal(path_real(arena, *argv), path_real(arena, output)) &&
            !str_after(output, "/dev/")) {
            cli_complain(arena, "--output %s would overwrite a file that the command names",
                         output);
            return true;
        }
    }
    return false;
}
