/* cudaresolve report: reads logs, a line at a time, into a tally. */
#include "base/listing.h"
#include "cli/cli.h"
#include "common/json.h"
#include "doctor/doctor.h"
#include "doctor/input/log.h"
#include "doctor/output/output.h"
#include "report/summary.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve report [--json] LOG...\n"
    "Summarise logs written with CUDARESOLVE_LOG_FORMAT=json, and the output of\n"
    "cudaresolve-probe --json. A LOG is a file, a directory of them, or - for standard input.\n\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage or unreadable input.\n";

struct reading {
    struct tally tally;
    struct journal journal;
    bool unreadable;
};

static bool take_record(void *context, const json_t *record)
{
    struct reading *reading = context;
    return tally_add(&reading->tally, record) && journal_add(&reading->journal, record);
}

static void read_file(struct reading *reading, const char *path)
{
    struct tally *tally = &reading->tally;
    FILE *stream = str_equal(path, "-") ? stdin : fopen(path, "re");
    struct log_reading read = stream ? log_read(stream, take_record, reading)
                                     : (struct log_reading){.error = strerror(errno)};
    if (read.error)
        cli_complain(tally->arena, "%s: %s", path, read.error);
    reading->unreadable |= read.error != NULL;
    tally->files += !read.error;
    tally->records += read.records;
    tally->skipped += read.skipped;
    if (stream && stream != stdin)
        fclose(stream);
}

static void read_argument(struct reading *reading, const char *path)
{
    struct list files = {0};
    struct stat status;
    if (!path_is_dir(path)) {
        read_file(reading, path);
        return;
    }
    listing_glob(&(struct listings){.arena = reading->tally.arena}, path, "[!.]*", &files);
    LIST_EACH (const char, file, files)
        if (stat(file, &status) != 0 || S_ISREG(status.st_mode))
            read_file(reading, file);
}

static bool has_open_error(const struct report *report)
{
    LIST_EACH (const struct finding, finding, report->findings)
        if (finding->severity == SEVERITY_ERROR &&
            (finding->fate == FATE_NOT_REPAIRED || finding->is_refusal))
            return true;
    return false;
}

/* A name that has a finding is no longer listed as harmless. */
static void set_apart(struct tally *tally, const struct finding *finding)
{
    struct subject *subject =
        finding->library ? table_get(&tally->subject_keys, path_base(finding->library)) : NULL;
    for (size_t i = 0; subject && i < subject->variants.count; i++) {
        struct variant *variant = subject->variants.items[i];
        variant->ending = variant->ending == ENDING_PROBED ? ENDING_UNANSWERED : variant->ending;
    }
    LIST_EACH (const struct finding, other, finding->others)
        set_apart(tally, other);
}

static void print(struct reading *reading, const struct report *report, bool json)
{
    LIST_EACH (const struct finding, finding, report->findings)
        if (finding->fate == FATE_NOT_REPAIRED)
            set_apart(&reading->tally, finding);
    if (!json) {
        fputs(summary_text(&reading->tally), stdout);
        fputs(output_problems(report,
                              (struct style){.colour = cli_has_colour(stdout), .terse = true}),
              stdout);
        return;
    }
    json_t *summary = summary_json(&reading->tally);
    json_object_set_new(summary, "findings", output_findings_json(report));
    json_object_set_new(
        summary, "verdict",
        json_string(tally_has_faults(&reading->tally) ? "faulty" : output_verdict(report)));
    json_object_set_new(summary, "fix", json_text(report->arena, report->fix));
    json_print(report->arena, stdout, summary);
}

int cli_report(struct arena *arena, int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1; json = true)
        if (option != 'j')
            return option == 'h' ? fputs(usage, stdout) < 0 : EXIT_USAGE;
    if (optind == argc) {
        cli_complain(arena, "report needs a log; try 'cudaresolve report --help'");
        return EXIT_USAGE;
    }
    const struct environment *environment = environment_new(arena, environ, cli_library(arena));
    struct reading reading = {.tally = {.arena = arena, .key.arena = arena},
                              .journal = {arena, .variables = &environment->variables}};
    for (int i = optind; i < argc; i++)
        read_argument(&reading, argv[i]);
    const struct report *report = doctor_examine(
        arena, environment, &(struct inputs){.journal = &reading.journal, .shows_all_fixes = json});
    print(&reading, report, json);
    if (!reading.tally.records && reading.tally.skipped && !reading.unreadable)
        cli_complain(arena, "no line is a record of cudaresolve's; each must be one whole JSON "
                            "object, as it was written");
    if (reading.unreadable || (!reading.tally.records && reading.tally.skipped))
        return EXIT_USAGE;
    return tally_has_faults(&reading.tally) || has_open_error(report) ? EXIT_FOUND : 0;
}
