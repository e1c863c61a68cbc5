/* The examination as text. */
#include "doctor/facts/frameworks.h"
#include "doctor/output/output.h"

#include <sys/wait.h>

#define INDENT "         "

enum {
    EVIDENCE_SHOWN = 3,
    NAMES_SHOWN = 8,
    COMMAND_SHOWN = 100
};

static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};

void output_add(struct buf *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    buf_add(out, before);
    buf_add_printable(out, text);
    buf_add(out, after);
}

static const char *plural(struct arena *arena, size_t count, const char *noun)
{
    return str_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *ending_words(struct arena *arena, int status)
{
    if (WIFSIGNALED(status))
        return str_printf(arena, "was ended by signal %d (%s)", WTERMSIG(status),
                          strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? str_printf(arena, "failed with status %d", WEXITSTATUS(status))
                               : "exited with status 0";
}

static const char *verdict(const struct report *report)
{
    struct arena *arena = report->arena;
    size_t errors = report_count(report, SEVERITY_ERROR);
    size_t warnings = report_count(report, SEVERITY_WARNING);
    size_t repaired = 0;
    LIST_EACH (const struct finding, finding, report->findings)
        repaired += finding->severity == SEVERITY_ERROR && finding->fate == FATE_REPAIRED;
    const char *also =
        warnings ? str_printf(arena, "; %s", plural(arena, warnings, "warning")) : "";
    if (errors)
        return str_printf(
            arena, "%s%s%s", plural(arena, errors, "problem"),
            repaired ? str_printf(arena, ", %zu repaired for this run", repaired) : "", also);
    const struct facts *facts = report->facts;
    if (report->verdict == VERDICT_UNKNOWN)
        return str_printf(arena, "%s%s",
                          facts->command ? (facts->command->status ? "no cause was found"
                                                                   : "not all of the run was seen")
                          : facts->messages.count || facts->tells_of_failure ? "no cause was found"
                          : facts->covered.count ? "not everything was read"
                                                 : "nothing was examined",
                          also);
    if (warnings)
        return plural(arena, warnings, "warning");
    if (!report->facts->libraries.count && !report->facts->builds.count &&
        !report->facts->toolkits.count && !report->findings.count && !report->done_without.count)
        return report->facts->command ? "it looked up no CUDA library"
                                      : "nothing that was examined names a CUDA library";
    return report->facts->unreadable.count ||
                   (report->facts->skipped.count && !report->facts->command) ||
                   report->unseen.count ||
                   (report->facts->builds.count && !report->facts->command &&
                    !target_has_architectures(&report->facts->target))
               ? "no problem found in what was examined"
               : "no problem found";
}

static void write_verdict(struct buf *out, const struct report *report)
{
    char *words = str_copy(out->arena, verdict(report));
    const struct command_result *command = report->facts->command;
    if (command) {
        const char *line = command->title;
        output_add(out, "",
                   strlen(line) > COMMAND_SHOWN
                       ? str_printf(out->arena, "%.*s...", COMMAND_SHOWN, line)
                       : line,
                   "");
        output_add(out, " ", ending_words(out->arena, command->status), ", ");
        output_add(out, "", report->outcome, ": ");
    } else if (str_is_letter(*words)) {
        *words = (char)(*words & ~0x20);
    }
    buf_printf(out, "%s.\n", words);
}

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

static void write_commands(struct buf *out, const char *indent, struct list fixes)
{
    LIST_EACH_OF (const char, line, fix_commands(out->arena, fixes))
        buf_printf(out, "%s%s\n", indent, line);
}

static void write_finding(struct buf *out, const struct finding *finding, struct style style)
{
    struct arena *arena = out->arena;
    bool is_brief = finding->severity == SEVERITY_NOTE && !style.verbose;
    size_t shown = style.verbose ? SIZE_MAX : style.terse ? 0 : is_brief ? 1 : EVIDENCE_SHOWN;
    struct list names = {0};
    buf_printf(out, "%s%-8s%s", style.colour ? colours[finding->severity] : "",
               finding_severity(finding), style.colour ? "\033[0m" : "");
    output_add(out, " ", finding->message, str_printf(arena, "  [%s]\n", finding_id(finding)));
    LIST_EACH (const struct finding, other, finding->others) {
        list_add(arena, &names, other->library);
        output_add(out, INDENT "also: ", style.verbose ? other->message : NULL, "\n");
    }
    if (names.count && !style.verbose)
        output_add(out, INDENT "the same goes for ", str_join(arena, names, ", ", NAMES_SHOWN),
                   "\n");
    for (size_t i = 0; i < finding->evidence.count && i < shown; i++)
        output_add(out, INDENT, finding->evidence.items[i], "\n");
    output_add(out, INDENT,
               is_brief || (style.terse && finding->fate != FATE_REPAIRED) ? NULL
                                                                           : repair_words(finding),
               "\n");
    struct list advice = {0};
    LIST_EACH (const struct fix, fix, finding->fixes)
        if (fix->kind == FIX_ADVICE && !is_brief && (!finding->mended_by || style.verbose))
            list_add_unique(arena, &advice, fix->value);
    LIST_EACH (const char, line, advice)
        output_add(out, *line == ' ' ? INDENT "      " : INDENT "help: ", line, "\n");
    if (style.verbose)
        write_commands(out, INDENT "fix:  ", finding->fixes);
}

static void write_findings(struct buf *out, const struct report *report, enum severity least,
                           struct style style)
{
    const char *gap = "\n";
    for (enum severity severity = 0; severity <= least; severity++) {
        LIST_EACH (const struct finding, finding, report->findings) {
            if (finding->severity != severity)
                continue;
            buf_add(out, gap);
            gap = "";
            write_finding(out, finding, style);
        }
    }
}

static void write_fix(struct buf *out, const struct report *report)
{
    buf_add(out, fix_commands(out->arena, report->fixes).count ? "\nTo fix:\n" : "");
    write_commands(out, "  ", report->fixes);
}

static const char *gpu_words(struct arena *arena, struct list gpus)
{
    struct list models = {0};
    LIST_EACH (const struct gpu, gpu, gpus)
        list_add_unique(arena, &models,
                        !gpu->arch ? gpu->name
                                   : str_printf(arena, "%s%ssm_%d", gpu->name ? gpu->name : "",
                                                gpu->name ? ", " : "", gpu->arch));
    const char *all = str_join(arena, models, "; ", SIZE_MAX);
    return gpus.count > models.count ? str_printf(arena, "%s (%zu in all)", all, gpus.count)
           : gpus.count              ? all
                                     : NULL;
}

static void write_overview(struct buf *out, const struct report *report, struct style style)
{
    const struct overview *overview = &report->overview;
    bool is_named = report->facts->target.is_named;
    buf_add(out, overview->driver || overview->driver_release ? "\nDriver  "
                 : is_named                                   ? "\nDriver   not named"
                                                              : "\nDriver   none");
    output_add(out, " ", overview->driver_release, overview->cuda ? "," : "");
    output_add(out, " up to CUDA ", overview->driver || is_named ? overview->cuda : NULL,
               overview->driver ? ":" : "");
    output_add(out, " ", overview->driver, "");
    output_add(out, "; kernel module ",
               str_equal(overview->kernel_module, overview->driver_release)
                   ? NULL
                   : overview->kernel_module,
               "");
    output_add(out, "\nGPU      ",
               overview->gpus.count ? gpu_words(out->arena, overview->gpus)
               : is_named           ? "not named"
                                    : "none seen",
               "\n");
    output_add(out, "Needs    driver ", overview->needed_driver, " or later");
    output_add(out, ", for CUDA ", overview->needed_driver ? overview->needed_cuda : NULL, "");
    buf_add(out, overview->needed_driver ? "\nToolkit " : "Toolkit ");
    output_add(out, " ", overview->toolkit_release, "");
    output_add(out, " ", overview->toolkit ? overview->toolkit : "none", "\n");
    LIST_EACH (const struct framework, framework, report->facts->frameworks)
        output_add(out, "Package  ", distribution_title(out->arena, framework->distribution),
                   framework->is_for_cpu ? ", for the CPU only\n"
                   : framework->cuda.count
                       ? str_printf(out->arena, ", for CUDA %s\n", framework->cuda.text)
                       : "\n");
    for (size_t i = 0, end; i < overview->rows.count; i = end) {
        const struct overview_row *row = overview->rows.items[i];
        for (end = i + 1; !style.verbose && end < overview->rows.count; end++) {
            const struct overview_row *next = overview->rows.items[end];
            if (!str_equal(next->name, row->name))
                break;
            row = next->is_preferred && !row->is_preferred ? next : row;
        }
        output_add(out, "  ",
                   str_printf(out->arena, "%-17s %-12s %s", row->name,
                              row->release ? row->release : "?", row->origin),
                   end > i + 1 ? str_printf(out->arena, ", and %zu more (see -v)\n", end - i - 1)
                               : "\n");
    }
}

static void write_phrases(struct buf *out, const char *heading, struct list phrases,
                          const char *separator, struct style style)
{
    if (phrases.count)
        output_add(out, heading,
                   str_join(out->arena, phrases, separator, style.verbose ? SIZE_MAX : NAMES_SHOWN),
                   ".\n");
}

static void write_probe(struct buf *out, const json_t *result)
{
    const json_t *stage;
    size_t i;
    buf_add(out, "\nThe probe, without the preload\n");
    json_array_foreach (json_object_get(result, "stages"), i, stage) {
        output_add(out, "  ", json_string_value(json_object_get(stage, "status")), "");
        output_add(out, " ", json_string_value(json_object_get(stage, "name")), "");
        output_add(out, ": ", json_string_value(json_object_get(stage, "detail")), "");
        buf_add(out, "\n");
    }
}

const char *output_text(const struct report *report, struct style style)
{
    struct buf out = {.arena = report->arena};
    write_verdict(&out, report);
    write_findings(&out, report, SEVERITY_NOTE, style);
    write_overview(&out, report, style);
    output_code(&out, report, style);
    if (report->facts->probe)
        write_probe(&out, report->facts->probe);
    if (style.verbose)
        output_trees(&out, report);
    buf_add(&out, "\n");
    write_phrases(&out, "Examined: ", report->examined, "; ", style);
    write_phrases(&out, "Skipped: ", report->skipped, "; ", style);
    write_phrases(&out, "Ruled out: ", report->ruled_out, "; ", style);
    write_phrases(&out, report->facts->command ? "Not seen: " : "Not read: ", report->unseen, "; ",
                  style);
    write_phrases(&out, "Unreadable: ", report->facts->unreadable, "; ", style);
    write_phrases(&out, "Asked for, and done without: ", report->done_without, ", ", style);
    write_fix(&out, report);
    return buf_finish(&out);
}

const char *output_problems(const struct report *report, struct style style)
{
    struct buf out = {.arena = report->arena};
    write_findings(&out, report, SEVERITY_WARNING, style);
    write_fix(&out, report);
    return buf_finish(&out);
}
