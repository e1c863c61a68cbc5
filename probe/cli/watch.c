#include "cli/watch.h"

#include "cli/cli.h"
#include "exec/environment.h"
#include "loader/program.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct command {
    struct arena *arena;
    char **argv;
    char *const *entries;
};

static int start_command(void *context)
{
    const struct command *command = context;
    return cli_start(command->arena, command->argv, command->entries);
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
    struct command command = {arena, argv, environment_with(arena, entries, variable, path)};
    struct supervised end = supervisor_run(start_command, &command, argv, path);
    if (end.status == -1)
        cli_complain(arena, "cannot start a process: %s", strerror(errno));
    struct watched watched = {end.status, end.signal, fopen(path, "re")};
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
