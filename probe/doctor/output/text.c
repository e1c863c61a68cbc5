/* The examination as text. */
#include "doctor/output/output.h"

#include "common/json.h"
#include "doctor/driver/driver.h"
#include "doctor/gpucode/gpucode.h"
#include "doctor/loading/loading.h"
#include "doctor/runtime/runtime.h"
#include "doctor/text/text.h"
#include "doctor/verdict.h"
#include "formats/journal.h"

enum {
    SCREEN_LINES = 21, /* of 24, as the command, a blank line and the next prompt take one each */
    HEALTHY_LINES = 3, /* for a run */
    EVIDENCE_SHOWN = 3,
    MISFITS_IN_FULL = 3, /* the programs of a tree that lack code all get much the same advice */
    QUOTE_SHOWN = 190,
    LONG_PATH = 40,
    NAMES_SHOWN = 4
};

static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};

static const char *repair_words(const struct finding *finding)
{
    if (finding->fate == FATE_REPAIRED)
        return "repaired in this run";
    if (!finding->repairer)
        return finding->fate ? "not repaired" : NULL;
    if (finding->fate)
        return "not repaired in this run, though cudaresolve can repair it";
    return finding->repairer == REPAIRER_RUN ? "'cudaresolve run' repairs this"
                                             : "cudaresolve repairs this";
}

/* Of an exception, too, only the last name stays. */
static const char *without_directories(struct arena *arena, const char *text)
{
    struct list words = str_split(arena, text, " ");
    for (size_t i = 0; i < words.count; i++) {
        char *word = words.items[i];
        if (*word == '/' && strlen(word) > LONG_PATH)
            words.items[i] = str_printf(arena, ".../%s", path_base(word));
        else if (str_glob("[a-z]*.*.[A-Z]*Error:", word))
            words.items[i] = strrchr(word, '.') + 1;
    }
    return str_join(arena, words, " ", SIZE_MAX);
}

/* Long paths give way first. Then it is cut after a word, if one ends near the limit. */
static const char *shortened(struct arena *arena, const char *text, size_t most)
{
    size_t length = most - strlen("...");
    text = strlen(text) > most ? without_directories(arena, text) : text;
    if (strlen(text) <= most)
        return text;
    while (length > most / 2 && text[length] != ' ')
        length--;
    while ((text[length] & 0xc0) == 0x80)
        length--;
    return str_printf(arena, "%.*s...", (int)length, text);
}

static void write_commands(struct buf *out, const char *indent, struct list fixes)
{
    LIST_EACH_OF (const char, line, fix_commands(out->arena, fixes))
        buf_printf(out, "%s%s\n", indent, line);
}

/* Others of its own kind differ only in their library. One of another kind says what follows. */
static void write_others(struct buf *out, const struct finding *finding, struct style style)
{
    struct list names = {0};
    size_t told = 0;
    bool are_alike = true;
    LIST_EACH (const struct finding, other, finding->others) {
        if (style.verbose || (other->kind != finding->kind && style.evidence && !told++))
            output_wrap(out, OUTPUT_INDENT "also: ", OUTPUT_INDENT, other->message);
        else if (!finding->library || !other->library ||
                 !str_equal(path_base(other->library), path_base(finding->library))) {
            list_add_unique(out->arena, &names, other->library);
            are_alike &= told || !other->library || other->kind == finding->kind;
        }
    }
    if (names.count)
        output_wrap(
            out, are_alike ? OUTPUT_INDENT "the same goes for " : OUTPUT_INDENT "also affected: ",
            OUTPUT_INDENT, str_join(out->arena, names, ", ", NAMES_SHOWN));
}

static void write_advice(struct buf *out, const struct finding *finding, struct style style)
{
    struct list advice = {0};
    bool has_rejected = false;
    LIST_EACH (const struct fix, fix, finding->fixes) {
        has_rejected |= fix->is_rejected && !style.verbose;
        if (fix->kind == FIX_ADVICE && (!fix->is_rejected || style.verbose))
            list_add_unique(out->arena, &advice, fix->value);
    }
    if (has_rejected)
        list_add(out->arena, &advice, "The usual fix does not work here; -v shows it, and why.");
    /* A line that starts with a blank is code, and stays whole. */
    LIST_EACH (const char, line, advice)
        if (*line == ' ')
            output_add(out, OUTPUT_INDENT "      ", line, "\n");
        else
            output_wrap(out, OUTPUT_INDENT "help: ", OUTPUT_INDENT "      ", line);
}

static void write_message(struct buf *out, const struct finding *finding, struct style style)
{
    struct arena *arena = out->arena;
    const char *label =
        str_printf(arena, "%s%-8s%s ", style.colour ? colours[finding->severity] : "",
                   finding_severity(finding), style.colour ? "\033[0m" : "");
    output_wrap(out, label, OUTPUT_INDENT,
                str_printf(arena, "%s  [%s]", finding->message, finding_id(finding)));
}

static void write_finding(struct buf *out, const struct report *report,
                          const struct finding *finding, struct style style)
{
    struct arena *arena = out->arena;
    bool is_brief = finding->severity == SEVERITY_NOTE && !style.verbose;
    size_t shown = style.verbose ? SIZE_MAX : is_brief && style.evidence ? 1 : style.evidence;
    write_message(out, finding, style);
    for (size_t i = 0; i < finding->quotes.count && (style.verbose || !i); i++)
        output_wrap(
            out, OUTPUT_INDENT, OUTPUT_INDENT "  ",
            shortened(arena, finding->quotes.items[i], style.verbose ? SIZE_MAX : QUOTE_SHOWN));
    for (size_t i = 0; i < finding->evidence.count && i < shown; i++)
        output_wrap(out, OUTPUT_INDENT, OUTPUT_INDENT "  ", finding->evidence.items[i]);
    write_others(out, finding, style);
    output_affected(out, report, finding, style);
    if (finding->fate == FATE_REPAIRED || (shown && !is_brief))
        output_add(out, OUTPUT_INDENT, repair_words(finding), "\n");
    if (!is_brief)
        write_advice(out, finding, style);
    if (style.verbose)
        write_commands(out, OUTPUT_INDENT "fix:  ", finding->fixes);
}

/* A repair is always told of. With no argument, the notes are part of the answer. */
static bool is_shown(const struct report *report, const struct finding *finding, struct style style)
{
    return style.verbose || report->facts->is_of_any_program ||
           finding->severity != SEVERITY_NOTE || finding->fate == FATE_REPAIRED;
}

/* A library that the fix supplies, with nothing more to be said of it. */
static bool is_mended_miss(const struct finding *finding)
{
    LIST_EACH (const struct fix, fix, finding->fixes)
        if (fix->kind == FIX_ADVICE)
            return false;
    return finding->kind == FINDING_LIBRARY_MISSING && finding->library && finding->fixes.count;
}

/* Returns the first that it has written; or NULL. */
static const struct finding *write_findings(struct buf *out, const struct report *report,
                                            enum severity least, struct style style)
{
    const struct finding *first = NULL;
    bool is_one_process = style.census.installed < 2 && style.census.hosts < 2;
    for (enum severity severity = 0; severity <= least; severity++) {
        struct list folded = {0};
        size_t missing = 0;
        size_t misfits = 0;
        LIST_EACH (const struct finding, finding, report->findings) {
            if (finding->severity != severity || !is_shown(report, finding, style))
                continue;
            buf_add(out, first ? "" : "\n");
            first = first ? first : finding;
            if (style.folds && is_one_process && is_mended_miss(finding) && missing++) {
                list_add_unique(out->arena, &folded, path_base(finding->library));
            } else if (style.folds && !is_one_process && finding->kind == FINDING_NO_KERNEL_IMAGE &&
                       misfits++ >= MISFITS_IN_FULL) {
                write_message(out, finding, style);
                output_affected(out, report, finding, style);
            } else {
                write_finding(out, report, finding, style);
            }
        }
        if (folded.count)
            output_wrap(out, OUTPUT_INDENT "also not found: ", OUTPUT_INDENT,
                        str_join(out->arena, folded, ", ", SIZE_MAX));
    }
    return first;
}

static void write_fix(struct buf *out, const struct report *report)
{
    if (!fix_commands(out->arena, report_fixes(report)).count)
        return;
    buf_add(out, verdict_lacks_a_cause(report) ? "\nThis fix may not end the failure.\nTo fix:\n"
                                               : "\nTo fix:\n");
    write_commands(out, "  ", report_fixes(report));
}

static void write_probe(struct buf *out, const json_t *result)
{
    const json_t *stage;
    size_t i;
    buf_add(out, "\nThe probe, without the preload\n");
    json_array_foreach (json_object_get(result, "stages"), i, stage) {
        output_add(out, "  ", json_get_text(stage, "status"), "");
        output_add(out, " ", json_get_text(stage, "name"), "");
        output_add(out, ": ", json_get_text(stage, "detail"), "");
        buf_add(out, "\n");
    }
}

static void write_phrases(struct buf *out, const char *heading, struct list phrases,
                          struct style style)
{
    if (phrases.count)
        output_wrap(out, heading, "  ",
                    str_printf(out->arena, "%s.",
                               str_join(out->arena, phrases, "; ",
                                        style.verbose ? SIZE_MAX : NAMES_SHOWN)));
}

/* What else is known of a failure that has no cause. */
static void write_failure(struct buf *out, const struct report *report, size_t most)
{
    const struct facts *facts = report->facts;
    struct list children = {0};
    if (facts->text->last_error && !report_first_error(report))
        output_wrap(
            out, "", "  ",
            shortened(out->arena,
                      str_printf(out->arena, "The %s says: %s", facts->command ? "output" : "text",
                                 facts->text->last_error),
                      most));
    LIST_EACH (const struct failed_child, child, facts->runtime->children)
        list_add(out->arena, &children,
                 child->status ? str_printf(out->arena, "%s exited with status %d", child->name,
                                            child->status)
                               : str_printf(out->arena, "%s could not be started", child->name));
    if (verdict_lacks_a_cause(report) && !report->is_programs_fault)
        write_phrases(out, "Of its children: ", children, (struct style){0});
}

static void write_coverage(struct buf *out, const struct report *report, struct style style)
{
    if (style.verbose) {
        write_phrases(out, "Examined: ", report->examined, style);
        write_phrases(out, "Skipped: ", report->skipped, style);
        write_phrases(out, "Asked for, and done without: ", report->done_without, style);
    }
    if (!style.verbose && code_is_unjudged(report->facts))
        buf_add(out, "Its GPU code was not checked, as no GPU is known; name one with --gpu.\n");
    write_phrases(out, "Ruled out: ", report->ruled_out, style);
    if (style.verbose || report->verdict != VERDICT_SOUND)
        write_phrases(out, report->facts->command ? "Not seen: " : "Not read: ", report->unseen,
                      style);
    write_phrases(out, "Not examined: ", report->facts->coverage.refused, style);
    if (report->facts->command && report->facts->command->inside &&
        report->verdict != VERDICT_SOUND)
        output_add(out, "To see inside the container, run:\n  ", report->facts->command->inside,
                   "\n");
}

static void write_pointer(struct buf *out, const struct report *report, const struct finding *first)
{
    size_t hidden = 0;
    LIST_EACH (const struct finding, finding, report->findings)
        hidden += !is_shown(report, finding, (struct style){0});
    buf_add(out, "More: -v");
    output_add(out, " (", hidden ? str_counted(out->arena, hidden, "note") : NULL, ")");
    output_add(out, ", or cudaresolve explain ", first ? finding_id(first) : NULL, "");
    buf_add(out, "\n");
}

/* If it takes two lines, the verdict has the second to itself. */
static void write_headline(struct buf *out, const char *text)
{
    const char *verdict = strlen(text) > OUTPUT_COLUMNS ? strrchr(text, ':') : NULL;
    if (verdict && verdict - text < OUTPUT_COLUMNS) {
        output_wrap(out, "", "", str_slice(out->arena, text, (size_t)(verdict + 1 - text)));
        text = verdict + strlen(": ");
    }
    output_wrap(out, "", "", text);
}

static const char *compose(const struct report *report, const struct overview *overview,
                           struct style style)
{
    const struct facts *facts = report->facts;
    struct buf out = {.arena = report->arena};
    /* With no argument, the list of libraries is the answer; with --gpu, so is the GPU code. */
    bool is_full = style.verbose || facts->is_of_any_program;
    write_headline(&out, output_headline(report, style.census));
    if (report->is_programs_fault && !is_full && !report->facts->coverage.refused.count) {
        size_t lines = output_height(buf_finish(&out)) > 1 ? 1 : 2;
        write_failure(&out, report, OUTPUT_COLUMNS + (lines - 1) * OUTPUT_COLUMNS / 2);
        return buf_finish(&out);
    }
    write_failure(&out, report, style.verbose ? SIZE_MAX : QUOTE_SHOWN);
    const struct finding *first = write_findings(&out, report, SEVERITY_NOTE, style);
    buf_add(&out, first || is_full ? "\n" : "");
    if (is_full)
        output_machine(&out, report, overview, style);
    else if (facts->command || !facts->text->count || facts->target.is_named ||
             facts->loading->lookups.count)
        output_wrap(&out, "", "", output_machine_line(report, overview));
    if (style.verbose ||
        (facts->target.is_named && !facts->target.is_described && facts->target.gpus.count))
        output_code(&out, report, style);
    if (facts->driver->probe)
        write_probe(&out, facts->driver->probe);
    if (style.verbose) {
        output_trees(&out, report);
        buf_add(&out, "\n");
    }
    write_coverage(&out, report, style);
    if (!style.verbose && (first || report->verdict != VERDICT_SOUND ||
                           output_height(buf_finish(&out)) < HEALTHY_LINES || !facts->command))
        write_pointer(&out, report, first);
    write_fix(&out, report);
    return buf_finish(&out);
}

/* Evidence gives way until the report fits a screen. One that cannot fit keeps a line of it. */
const char *output_text(const struct report *report, struct style style)
{
    struct overview overview = overview_make(report->facts);
    style.census = output_census(report);
    for (style.evidence = EVIDENCE_SHOWN; !style.verbose && style.evidence != SIZE_MAX;
         style.evidence--) {
        const char *text = compose(report, &overview, style);
        if (output_height(text) <= SCREEN_LINES)
            return text;
        style.folds = true;
    }
    style.evidence = 1;
    return compose(report, &overview, style);
}

const char *output_problems(const struct report *report, struct style style)
{
    struct buf out = {.arena = report->arena};
    style.census = output_census(report);
    write_findings(&out, report, SEVERITY_WARNING, style);
    output_add(&out, "\n",
               report->ignored.count ? str_counted(out.arena, report->ignored.count, "finding")
                                     : NULL,
               " ignored.\n");
    write_fix(&out, report);
    return buf_finish(&out);
}
