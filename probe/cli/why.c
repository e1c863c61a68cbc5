/* cudaresolve why: runs a command with a trace, and has the doctor examine that. */
#include "cli/cli.h"
#include "cli/options.h"
#include "common/shell.h"
#include "doctor/checks.h"
#include "doctor/evidence/journal.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve why [OPTION...] [--] COMMAND...\n"
    "Run COMMAND and its children with repairs on; then say which CUDA lookups went wrong, and "
    "how\n"
    "to fix them. The report goes to standard error.\n\n"
    "  --mode observe     make no repairs\n"
    "  -o, --output FILE  write the report there\n"
    "  --json             as JSON\n"
    "  -v, --verbose      with all the evidence\n\n"
    "The options of 'cudaresolve run' apply too.\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage, or COMMAND cannot be run.\n";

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

static void read_trace(struct journal *journal, const char *path)
{
    FILE *trace = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    while (trace && getline(&line, &room, trace) > 0) {
        json_t *record = json_loads(line, 0, NULL);
        journal_add(journal, record);
        json_decref(record);
    }
    free(line);
    if (trace)
        fclose(trace);
}

static enum ending ending_of(int status)
{
    /* A shell reports its command's signal as 128 more than its number. */
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP)
        return ENDING_WELL;
    return status ? ENDING_BADLY : ENDING_WELL;
}

static void examine_run(struct doctor *doctor, const char *program, const char *trace)
{
    struct journal journal = {.doctor = doctor};
    const struct launch *launch = launch_new(doctor->launcher, program, NULL);
    read_trace(&journal, trace);
    examine_journal(&journal, ending_of(doctor->command->status));
    check_preload_into(doctor, launch->program.file);
    check_settings(doctor);
    if (doctor->environment->settings.mode == MODE_OFF)
        doctor_skip(doctor, "everything, as the mode is off");
    else if (!launch->obstacle || journal.lookups)
        doctor_cover(doctor, "the %zu library lookups of this run, in %zu process%s",
                     journal.lookups, journal.processes.count,
                     journal.processes.count == 1 ? "" : "es");
}

static int watch(struct arena *arena, char **argv, const char *program,
                 const struct run_options *options, FILE *report)
{
    const char *base = environment_get(environ, "TMPDIR");
    char *dir = str_printf(arena, "%s/cudaresolve-XXXXXX", base && *base == '/' ? base : "/tmp");
    if (!mkdtemp(dir)) {
        cli_complain(arena, "%s: %s", path_dir(arena, dir), strerror(errno));
        return EXIT_USAGE;
    }
    const char *trace = path_join(arena, dir, "trace");
    struct list words = {0};
    for (char **word = argv; *word; word++)
        list_add(arena, &words, *word);
    struct command_result command = {
        shell_command(arena, words), str_join(arena, words, " ", SIZE_MAX),
        run_to_end(arena, argv,
                   environment_with(arena, options->entries, "CUDARESOLVE_TRACE", trace))};
    struct doctor *doctor =
        doctor_new(arena, environment_new(arena, options->entries, cli_library(arena)));
    doctor->command = &command;
    if (command.status == -1)
        cli_complain(arena, "cannot start a process: %s", strerror(errno));
    else
        examine_run(doctor, program, trace);
    unlink(trace);
    rmdir(dir);
    if (report == stderr && !options->json)
        fputc('\n', report);
    return command.status == -1 ? EXIT_USAGE
                                : cli_conclude(doctor, report, options->json, options->verbose);
}

static bool is_an_argument(struct arena *arena, const char *path, char **argv)
{
    for (; *argv; argv++)
        if (str_equal(path_real(arena, *argv), path_real(arena, path)) && !str_after(path, "/dev/"))
            return true;
    return false;
}

int cli_why(struct arena *arena, int argc, char **argv)
{
    char *const *entries = environment_with(arena, environ, "CUDARESOLVE_MODE", NULL);
    entries = environment_with(arena, entries, "CUDARESOLVE_EXEC", NULL);
    if (!environment_get(entries, "CUDARESOLVE_LOG") &&
        !environment_get(entries, "CUDARESOLVE_LOG_FILE"))
        entries = environment_with(arena, entries, "CUDARESOLVE_LOG", "off");
    struct run_options options = options_read(arena, argc, argv, entries, true);
    if (!options.entries)
        return options.help ? fputs(usage, stdout) < 0 : EXIT_USAGE;
    argv += optind;
    const char *program =
        *argv ? program_find(arena, *argv, environment_get(entries, "PATH")) : NULL;
    if (!*argv || !cli_library(arena)) {
        cli_complain(arena, "%s",
                     *argv ? CLI_NO_LIBRARY : "why needs a command; try 'cudaresolve why --help'");
        return EXIT_USAGE;
    }
    if (!program || !program_may_run(program)) {
        cli_complain(arena, "%s: %s", *argv,
                     program && path_exists(program) ? "it cannot be executed"
                                                     : "there is no such command");
        return EXIT_USAGE;
    }
    if (options.output && is_an_argument(arena, options.output, argv)) {
        cli_complain(arena, "--output %s would overwrite a file that the command names",
                     options.output);
        return EXIT_USAGE;
    }
    FILE *report = options.output ? fopen(options.output, "we") : stderr;
    int status = report ? watch(arena, argv, program, &options, report) : EXIT_USAGE;
    if (report && fflush(report) == 0 && !ferror(report))
        return status;
    cli_complain(arena, "%s: %s", options.output ? options.output : "standard error",
                 strerror(errno));
    return EXIT_USAGE;
}
