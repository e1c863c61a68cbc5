/* cudaresolve why: runs a command with a trace, and has the doctor examine that. */
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/watch.h"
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

static void read_trace(struct journal *journal, FILE *trace)
{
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

static void examine_run(struct doctor *doctor, const char *program, FILE *trace)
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
    struct list words = {0};
    for (char **word = argv; *word; word++)
        list_add(arena, &words, *word);
    struct watched watched = watch_command(arena, argv, options->entries, "CUDARESOLVE_TRACE");
    if (watched.status == -1)
        return EXIT_USAGE;
    struct command_result command = {shell_command(arena, words),
                                     str_join(arena, words, " ", SIZE_MAX), watched.status};
    struct doctor *doctor =
        doctor_new(arena, environment_new(arena, options->entries, cli_library(arena)));
    doctor->command = &command;
    examine_run(doctor, program, watched.lines);
    if (report == stderr && !options->json)
        fputc('\n', report);
    int status = cli_conclude(doctor, report, options->json, options->verbose);
    supervisor_end_by(watched.signal);
    return status;
}

int cli_why(struct arena *arena, int argc, char **argv)
{
    char *const *entries = environment_with(arena, environ, "CUDARESOLVE_MODE", NULL);
    entries = environment_with(arena, entries, "CUDARESOLVE_EXEC", NULL);
    if (!environment_get(entries, "CUDARESOLVE_LOG") &&
        !environment_get(entries, "CUDARESOLVE_LOG_FILE"))
        entries = environment_with(arena, entries, "CUDARESOLVE_LOG", "off");
    struct run_options options = options_read(arena, argc, argv, entries, OPTIONS_WHY);
    if (!options.entries)
        return options.help ? fputs(usage, stdout) < 0 : EXIT_USAGE;
    argv += optind;
    const char *program = watch_find(arena, "why", argv, entries);
    if (!program || watch_would_overwrite(arena, options.output, argv))
        return EXIT_USAGE;
    FILE *report = options.output ? fopen(options.output, "we") : stderr;
    int status = report ? watch(arena, argv, program, &options, report) : EXIT_USAGE;
    if (report && fflush(report) == 0 && !ferror(report))
        return status;
    cli_complain(arena, "%s: %s", options.output ? options.output : "standard error",
                 strerror(errno));
    return EXIT_USAGE;
}
