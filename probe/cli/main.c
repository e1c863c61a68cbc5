/* cudaresolve: picks the subcommand. */
#include "base/install.h"
#include "base/path.h"
#include "base/version.h"
#include "cli/cli.h"
#include "cli/slips.h"
#include "exec/environment.h"
#include "formats/secrets.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char usage[] =
    "cudaresolve finds out why a CUDA program fails to start or to use its GPU, and\n"
    "gives a fix to paste. For example:\n\n"
    "  cudaresolve why python train.py\n\n"
    "Usage: cudaresolve COMMAND [OPTION...] [ARGUMENT...]\n\n"
    "  why      run a program, then say what went wrong with CUDA and how to fix it\n"
    "  doctor   the same diagnosis from files, an error's text or a live process\n"
    "  explain  say what a finding in a report means\n"
    "  run      start a program with its CUDA lookups repaired\n"
    "  enable   repair every later start of a venv's or conda environment's Python\n"
    "  disable  undo that\n"
    "  lock     record which libraries a program loads, or check that it still would\n"
    "  report   summarise JSON logs, and find the hosts or ranks that differ\n\n"
    "Each takes --help. There is also --version. See cudaresolve(1) for more.\n";

static const struct command {
    const char *name;
    int (*run)(struct arena *, int, char **);
    int failure;
} commands[] = {
    {"run", cli_run, EXIT_OURS},        {"why", cli_why, EXIT_USAGE},
    {"enable", cli_enable, EXIT_USAGE}, {"disable", cli_disable, EXIT_USAGE},
    {"lock", cli_lock, EXIT_USAGE},     {"doctor", cli_doctor, EXIT_USAGE},
    {"report", cli_report, EXIT_USAGE}, {"explain", cli_explain, EXIT_USAGE},
};

struct invocation {
    struct arena arena;
    const struct command *command;
    int argc;
    char **argv;
    int status;
};

struct list cli_shown_words(struct arena *arena, char **words)
{
    struct list list = {0};
    for (; *words; words++)
        list_add(arena, &list, *words);
    return secrets_hide_in_words(arena, list);
}

void cli_complain(struct arena *arena, const char *format, ...)
{
    struct buf line = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buf_add_printable(&line, str_vprintf(arena, format, arguments));
    va_end(arguments);
    fprintf(stderr, "cudaresolve: %s\n", buf_finish(&line));
}

const char *cli_library(struct arena *arena)
{
    /* Where it really is; then as it was started, for a tree of links such as runfiles. */
    const char *started = (const char *)getauxval(AT_EXECFN);
    const char *selves[] = {path_real(arena, "/proc/self/exe"),
                            started ? path_absolute(arena, started) : NULL,
                            started ? path_real(arena, started) : NULL};
    for (size_t i = 0; i < COUNT_OF(selves); i++) {
        const char *bin = selves[i] ? path_real(arena, path_dir(arena, selves[i])) : NULL;
        const char *path = bin ? install_library(arena, path_dir(arena, bin)) : NULL;
        if (path && path_exists(path))
            return path;
    }
    return NULL;
}

const char *cli_installed(struct arena *arena, const char *name)
{
    const char *library = cli_library(arena);
    const char *path = library ? install_file(arena, library, name) : NULL;
    return path && path_exists(path) ? path : NULL;
}

static int suggest(struct arena *arena, int argc, char **argv)
{
    struct list names = list_of(arena, "--help");
    (void)argc;
    list_add(arena, &names, "--version");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        list_add(arena, &names, commands[i].name);
    slips_suggest_subcommand(arena, names, argv + 1);
    return EXIT_USAGE;
}

static void invoke(void *context)
{
    struct invocation *call = context;
    call->status = call->command->run(&call->arena, call->argc, call->argv);
}

static int run_command(const struct command *command, int argc, char **argv)
{
    char title[32];
    struct invocation call = {.command = command, .argc = argc, .argv = argv};
    if (command->name) {
        snprintf(title, sizeof title, "cudaresolve %s", command->name);
        argv[0] = title; /* for getopt's messages */
    }
    if (!arena_guard(&call.arena, invoke, &call)) {
        fputs("cudaresolve: out of memory or file descriptors\n", stderr);
        return command->failure;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("cudaresolve: cannot write the output");
        return command->failure;
    }
    return call.status;
}

int main(int argc, char **argv)
{
    if (environment_get(environ, CLI_RESTART_VARIABLE))
        return run_command(&(struct command){NULL, cli_restart, EXIT_CANNOT_RUN}, argc, argv);
    static char help[] = "--help";
    if (argc == 3 && str_equal(argv[1], "help")) {
        argv[1] = argv[2];
        argv[2] = help;
    }
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (str_equal(word, commands[i].name))
            return run_command(&commands[i], argc - 1, argv + 1);
    if (str_equal(word, "--version"))
        return puts("cudaresolve " CUDARESOLVE_VERSION) < 0;
    if (str_glob_any("--help -h help", word))
        return fputs(usage, stdout) < 0;
    if (*word)
        return run_command(&(struct command){NULL, suggest, EXIT_USAGE}, argc, argv);
    fputs(usage, stderr);
    return EXIT_USAGE;
}
