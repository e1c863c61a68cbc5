/* cudaresolve report: reads logs, a line at a time, into a tally. */
#include "base/listing.h"
#include "base/version.h"
#include "cli/cli.h"
#include "common/json.h"
#include "doctor/doctor.h"
#include "doctor/fixes/fix.h"
#include "doctor/input/log.h"
#include "doctor/output/output.h"
#include "launch/capture.h"
#include "report/accounts.h"
#include "report/period.h"
#include "report/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve report [--json] [--since TIME] [--by FIELD] LOG...\n"
    "Summarise logs written with CUDARESOLVE_LOG_FORMAT=json, and the output of\n"
    "cudaresolve-probe --json. A LOG is a file, a directory of them, or - for standard input.\n\n"
    "  --since TIME  only the records from then on: a date, or such as 7d or 12h\n"
    "  --by FIELD    the faults and releases of each user, job, host or program\n"
    "  --json        print JSON\n\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage or unreadable input;\n3 a file in a "
    "directory was not read.\n";

enum {
    ID_SECONDS = 10
};

struct reading {
    struct tally tally;
    struct journal journal;
    struct accounts accounts; /* in place of those two, if it has a field */
    time_t since;
    const char *owner;  /* of the file that is being read, if its records are not to be believed */
    struct table names; /* by user id */
    size_t older;
    bool unreadable;    /* a named input was refused */
    struct list unread; /* phrases, for what was found in a directory and not read */
    struct table dirs;  /* those that have been entered */
};

static bool take_record(void *context, const json_t *record)
{
    struct reading *reading = context;
    bool is_ours =
        json_get_text(record, "event") && json_get_number(record, "v") == CUDARESOLVE_JSON_VERSION;
    if (is_ours && reading->since &&
        json_number_value(json_object_get(record, "time")) < (double)reading->since) {
        reading->older++;
        return true;
    }
    if (!reading->accounts.field)
        return tally_add(&reading->tally, record) && journal_add(&reading->journal, record);
    if (reading->owner)
        json_object_set_new((json_t *)record, "user",
                            json_text(reading->tally.arena, reading->owner));
    if (is_ours)
        accounts_add(&reading->accounts, record);
    return is_ours;
}

/* Anyone can write any name in a record, but not give a file away. A copy is the reader's, or
 * root's. */
static const char *owner_of(struct reading *reading, uid_t id)
{
    struct arena *arena = reading->tally.arena;
    char number[16];
    snprintf(number, sizeof number, "%u", id);
    if (!id || id == geteuid() || !reading->accounts.field)
        return NULL;
    if (!table_get(&reading->names, number)) {
        const char *words[] = {"/usr/bin/getent", "passwd", number, NULL};
        const char *name = capture(arena, (char *const *)words, environ, false, ID_SECONDS);
        table_put(arena, &reading->names, number,
                  name && *name ? str_slice(arena, name, strcspn(name, ":"))
                                : str_copy(arena, number));
    }
    return table_get(&reading->names, number);
}

/* Closes the stream, which may be NULL. */
static void read_stream(struct reading *reading, const char *path, FILE *stream, bool is_named)
{
    struct tally *tally = &reading->tally;
    struct log_reading read = {.error = stream ? NULL : strerror(errno)};
    struct stat status;
    bool is_file = stream && fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    bool is_old = is_file && status.st_mtime < reading->since;
    size_t older = reading->older;
    reading->owner = is_file ? owner_of(reading, status.st_uid) : NULL;
    if (stream && !is_old)
        read = log_read(stream, path, take_record, reading);
    const char *complaint = read.later ? "it has records of a later release's format" : read.error;
    if (complaint)
        cli_complain(tally->arena, "%s: %s", path, complaint);
    if (complaint)
        list_add(tally->arena, &reading->unread,
                 str_printf(tally->arena, "%s: %s", path, complaint));
    reading->unreadable |= read.error && (is_named || !stream || !read.is_other_content);
    tally->files += !read.error && !is_old;
    tally->records += read.records - (reading->older - older);
    tally->skipped += read.skipped;
    if (stream && stream != stdin)
        fclose(stream);
}

/* Where others may write, an entry may be a link to a file that is not theirs, or turn into a pipe.
 */
static void read_directory(struct reading *reading, const char *dir, const struct stat *own,
                           bool is_in_shared)
{
    struct arena *arena = reading->tally.arena;
    bool is_shared = is_in_shared || (own->st_mode & S_IWOTH);
    struct stat status;
    if (!table_first_time(arena, &reading->dirs,
                          str_printf(arena, "%lx:%lx", own->st_dev, own->st_ino)))
        return;
    if (access(dir, R_OK) != 0)
        read_stream(reading, dir, NULL, false);
    LIST_EACH_OF (const char, path,
                  listing_filtered(&(struct listings){.arena = arena}, dir, str_glob, "*")) {
        bool exists = (is_shared ? lstat : stat)(path, &status) == 0;
        if (exists && S_ISDIR(status.st_mode)) {
            read_directory(reading, path, &status, is_shared);
        } else if (!exists || S_ISREG(status.st_mode)) {
            int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (is_shared ? O_NOFOLLOW : 0));
            read_stream(reading, path, fd < 0 ? NULL : fdopen(fd, "r"), false);
        }
    }
}

static void read_argument(struct reading *reading, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        read_directory(reading, path, &status, false);
    else
        read_stream(reading, path, str_equal(path, "-") ? stdin : fopen(path, "re"), true);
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
    json_object_set_new(summary, "unseen", json_texts(report->arena, reading->unread));
    json_object_set_new(summary, "fix",
                        json_text(report->arena, fix_script(report->arena, report->fixes)));
    json_print(report->arena, stdout, summary);
}

static bool print_accounts(struct reading *reading, bool json)
{
    bool has_faults = accounts_finish(&reading->accounts);
    const struct tally *tally = &reading->tally;
    if (!json)
        printf("Logs: %zu. Records: %zu. Cut-off or foreign lines skipped: %zu. In brackets: "
               "processes.\n%s",
               tally->files, tally->records, tally->skipped, accounts_text(&reading->accounts));
    else
        json_print(tally->arena, stdout,
                   json_pack("{si sI sI sI so}", "v", CUDARESOLVE_JSON_VERSION, "logs",
                             (json_int_t)tally->files, "records", (json_int_t)tally->records,
                             "skipped", (json_int_t)tally->skipped, "groups",
                             accounts_json(&reading->accounts)));
    return has_faults;
}

static bool print_findings(struct reading *reading, const struct environment *environment,
                           bool json)
{
    const struct report *report = doctor_examine(reading->tally.arena, environment,
                                                 &(struct inputs){.journal = &reading->journal,
                                                                  .unread = reading->unread,
                                                                  .shows_all_fixes = json});
    print(reading, report, json);
    return tally_has_faults(&reading->tally) || has_open_error(report);
}

int cli_report(struct arena *arena, int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"since", required_argument, NULL, 's'},
                                          {"by", required_argument, NULL, 'b'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const struct environment *environment = environment_new(arena, environ, cli_library(arena));
    struct reading reading = {.tally = {.arena = arena, .key.arena = arena},
                              .journal = {arena, .variables = &environment->variables},
                              .accounts.arena = arena};
    bool json = false;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? fputs(usage, stdout) < 0 : EXIT_USAGE;
        json |= option == 'j';
        reading.since = option == 's' ? period_start(optarg, time(NULL)) : reading.since;
        reading.accounts.field = option == 'b' ? optarg : reading.accounts.field;
        if (reading.since < 0 ||
            (option == 'b' && !str_glob_any("user job host program", optarg))) {
            cli_complain(arena,
                         option == 'b' ? "--by: '%s' is none of user, job, host and program"
                                       : "--since: '%s' is no date such as 2026-01-31, and no "
                                         "period such as 7d or 12h",
                         optarg);
            return EXIT_USAGE;
        }
    }
    if (optind == argc) {
        cli_complain(arena, "report needs a log; try 'cudaresolve report --help'");
        return EXIT_USAGE;
    }
    for (int i = optind; i < argc; i++)
        read_argument(&reading, argv[i]);
    if (!reading.tally.records && !reading.older && reading.tally.skipped && !reading.unreadable) {
        const char *complaint = "no line is a record of cudaresolve's; each must be one whole JSON "
                                "object, as it was written";
        cli_complain(arena, "%s", complaint);
        list_add(arena, &reading.unread, complaint);
        reading.unreadable = true;
    }
    bool has_faults = reading.accounts.field ? print_accounts(&reading, json)
                                             : print_findings(&reading, environment, json);
    return reading.unreadable     ? EXIT_USAGE
           : has_faults           ? EXIT_FOUND
           : reading.unread.count ? EXIT_UNKNOWN
                                  : 0;
}
