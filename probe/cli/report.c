/* cudaresolve report: reads logs, a line at a time, into a tally. */
#include "base/listing.h"
#include "cli/cli.h"
#include "common/json.h"
#include "doctor/evidence/journal.h"
#include "doctor/output.h"
#include "report/summary.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

enum {
    MAX_LINE = 1024 * 1024,
    MAX_STUMPS = 16 /* of cut-off records in one line */
};

static const char usage[] =
    "Usage: cudaresolve report [--json] LOG...\n"
    "Summarise logs written with CUDARESOLVE_LOG_FORMAT=json, and the output of\n"
    "cudaresolve-probe --json. A LOG is a file, a directory of them, or - for standard input.\n\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage or unreadable input.\n";

struct reading {
    struct tally tally;
    struct journal journal;
    char *line;
    bool unreadable;
};

/* Returns the line's full length, which may be more than was stored; -1 at the end. */
static long read_line(FILE *stream, char *line)
{
    long length = 0;
    int c;
    while ((c = getc_unlocked(stream)) != EOF && c != '\n' && c != '\r')
        if (length++ < MAX_LINE)
            line[length - 1] = (char)c;
    line[length < MAX_LINE ? length : MAX_LINE] = '\0';
    return c == EOF && !length ? -1 : length;
}

/* A record may follow a launcher's label, a byte-order mark or the stump of a cut-off line. */
static void read_records(struct reading *reading, const char *line, size_t length)
{
    struct tally *tally = &reading->tally;
    const char *end = line + length;
    const char *at = memchr(line, '{', length);
    bool clean = at || strspn(line, " \t\xef\xbb\xbf\x1a") == length;
    for (int stumps = 0; at && stumps < MAX_STUMPS;) {
        json_error_t error;
        json_t *record = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &error);
        bool ours = record && tally_add(tally, record);
        if (ours)
            journal_add(&reading->journal, record);
        stumps += !record;
        json_decref(record);
        tally->records += ours;
        clean &= ours;
        at += record ? error.position : 1;
        at = memmem(at, (size_t)(end - at), "{\"v\":", strlen("{\"v\":"));
    }
    tally->skipped += !clean;
}

static void read_file(struct reading *reading, const char *path)
{
    struct tally *tally = &reading->tally;
    FILE *stream = str_equal(path, "-") ? stdin : fopen(path, "re");
    size_t records = tally->records;
    bool text_log = false;
    bool utf16 = false;
    for (long length; stream && (length = read_line(stream, reading->line)) >= 0;) {
        text_log |= str_after(reading->line, "cudaresolve: ") != NULL;
        utf16 |= str_after(reading->line, "\xff\xfe") || str_after(reading->line, "\xfe\xff");
        if (length > MAX_LINE)
            tally->skipped++;
        else
            read_records(reading, reading->line, (size_t)length);
    }
    const char *error = !stream || ferror(stream) ? strerror(errno) : NULL;
    if (!error && records == tally->records && text_log)
        error = "this log is text; write it with CUDARESOLVE_LOG_FORMAT=json";
    else if (!error && records == tally->records && utf16)
        error = "this is UTF-16; save it as UTF-8";
    if (error)
        cli_complain(tally->arena, "%s: %s", path, error);
    reading->unreadable |= error != NULL;
    tally->files += !error;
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

static bool has_open_error(const struct doctor *doctor)
{
    LIST_EACH (const struct finding, finding, doctor->findings)
        if (finding->severity == SEVERITY_ERROR && finding->fate == FATE_NOT_REPAIRED)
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
        variant->verdict =
            variant->verdict == VERDICT_PROBED ? VERDICT_UNANSWERED : variant->verdict;
    }
    LIST_EACH (const struct finding, other, finding->others)
        set_apart(tally, other);
}

static void print(struct reading *reading, bool json)
{
    const struct doctor *doctor = reading->journal.doctor;
    LIST_EACH (const struct finding, finding, doctor->findings)
        if (finding->fate == FATE_NOT_REPAIRED)
            set_apart(&reading->tally, finding);
    if (!json) {
        fputs(summary_text(&reading->tally), stdout);
        fputs(output_problems(doctor,
                              (struct style){.colour = cli_has_colour(stdout), .terse = true}),
              stdout);
        return;
    }
    json_t *summary = summary_json(&reading->tally);
    json_object_set_new(summary, "findings", output_findings_json(doctor));
    json_object_set_new(summary, "fix", json_text(doctor->arena, doctor_fix(doctor)));
    json_print(doctor->arena, stdout, summary);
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
    struct doctor *doctor = doctor_new(arena, environment_new(arena, environ, cli_library(arena)));
    struct reading reading = {.tally = {.arena = arena, .key.arena = arena},
                              .journal.doctor = doctor,
                              .line = arena_scratch(arena, MAX_LINE + 1)};
    for (int i = optind; i < argc; i++)
        read_argument(&reading, argv[i]);
    examine_journal(&reading.journal, ENDING_UNKNOWN);
    print(&reading, json);
    if (!reading.tally.records && reading.tally.skipped && !reading.unreadable)
        cli_complain(arena, "no line is a record of cudaresolve's; each must be one whole JSON "
                            "object, as it was written");
    if (reading.unreadable || (!reading.tally.records && reading.tally.skipped))
        return EXIT_USAGE;
    return tally_has_faults(&reading.tally) || has_open_error(doctor) ? EXIT_FOUND : 0;
}
