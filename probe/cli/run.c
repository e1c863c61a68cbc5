/* cudaresolve run: plans the command's own dependencies, sets LD_PRELOAD and becomes the command.
 */
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/slips.h"
#include "exec/lending.h"
#include "exec/prepare.h"
#include "formats/secrets.h"

#include <errno.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve run [OPTION...] [--] COMMAND...\n"
    "Run COMMAND with libcudaresolve.so preloaded and its own CUDA dependencies repaired.\n\n"
    "  --mode MODE          repair (default), observe or off\n"
    "  --log LEVEL          off, changes (default), cuda, libs or all\n"
    "  --log-file FILE      %p pid, %h host, %r rank, %e program (default: standard error)\n"
    "  --log-format FORMAT  text (default) or json\n"
    "  --calls              also log the driver's failed set-up calls\n"
    "  --scope SCOPE        all (default), or runfiles: take no library from outside them\n"
    "  --path DIR           look here for missing CUDA libraries; may be repeated\n"
    "  --rules RULES        rules, split by ';'; may be repeated (also --rule)\n"
    "  --config FILE        a file of rules\n"
    "  --lock FILE          load the files of this lock, with no search\n"
    "  --strict             refuse one of them that is gone or changed\n\n"
    "Exit status: the command's; 125 our failure; 126 cannot be run; 127 not found.\n";

static int execute(struct arena *arena, char **argv, char *const *entries)
{
    execvpe(argv[0], argv, entries);
    int error = errno;
    bool lacks_interpreter = error == ENOENT && strchr(argv[0], '/') && path_exists(argv[0]);
    cli_complain(arena, "%s: %s", secrets_hide(arena, argv[0]),
                 lacks_interpreter ? "its interpreter is missing" : strerror(error));
    if (!lacks_interpreter)
        slips_suggest_command(arena, "run", argv);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* env would be the one process that gets the repairs, so its step is taken here. */
static char **without_env(struct arena *arena, const struct program *program, const char *script,
                          char **argv)
{
    struct list words = {0};
    list_extend(arena, &words, program->prefix);
    list_add(arena, &words, script);
    do
        list_add(arena, &words, *++argv);
    while (*argv);
    return (char **)words.items;
}

static int run_launch(struct arena *arena, struct launch *launch, char **argv)
{
    const struct preparation *preparation = cli_prepare(arena, launch);
    if (!preparation->entries)
        return preparation->refusal ? EXIT_CANNOT_RUN : EXIT_OURS;
    if (launch->program.through_env && preparation->is_personal &&
        access(launch->command, X_OK) == 0)
        argv = without_env(arena, &launch->program, launch->command, argv);
    int status = execute(arena, argv, preparation->entries);
    prepare_abandon(preparation);
    return status;
}

const struct preparation *cli_prepare(struct arena *arena, struct launch *launch)
{
    const struct preparation *preparation = prepare_program(launch);
    struct log *log = ARENA_NEW(arena, struct log);
    log_start(log, &launch->launcher->environment->settings,
              path_base(launch->command ? launch->command : ""));
    prepare_log(preparation, log);
    return preparation;
}

int cli_start(struct arena *arena, char **argv, char *const *entries)
{
    const char *library = cli_library(arena);
    const char *exec = variable_rows[VARIABLE_CUDARESOLVE_EXEC].name;
    if (!environment_get(entries, exec))
        entries = environment_with(arena, entries, exec, "on");
    const struct environment *environment = environment_new(arena, entries, library);
    struct launcher *launcher = launcher_new(arena, environment);
    struct launch *launch =
        launch_new(launcher, program_find(arena, argv[0], environment->search), argv[1]);
    if (launch->obstacle && environment->settings.level != LOG_OFF)
        cli_complain(arena, "the preload cannot work in %s: %s; running it as it is",
                     launch->program.file->path, program_obstacle_words(launch->obstacle));
    /* The loader of such a program would stumble over the library, rather than ignore it. */
    if (launch->obstacle != OBSTACLE_OTHER_CLASS && launch->obstacle != OBSTACLE_OTHER_MACHINE)
        return run_launch(arena, launch, argv);
    char *const *without = lending_take_back(arena, entries, library, NULL, true);
    return execute(arena, argv, without ? without : entries);
}

int cli_run(struct arena *arena, char **argv)
{
    struct run_options options = options_read(arena, argv, environ, OPTIONS_RUN, usage);
    if (!argv[optind])
        cli_fail(arena, "run needs a command; try 'cudaresolve run --help'");
    if (!cli_library(arena))
        cli_fail(arena, CLI_NO_LIBRARY);
    return cli_start(arena, argv + optind, options.entries);
}
