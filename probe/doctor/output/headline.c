/* The first sentence of a report: what happened, and the verdict. */
#include "doctor/output/output.h"

#include "doctor/build/build.h"
#include "doctor/gpucode/gpucode.h"
#include "doctor/loading/loading.h"
#include "doctor/text/text.h"
#include "doctor/toolchain/toolchain.h"

#include <sys/wait.h>

enum {
    COMMAND_SHOWN = 48
};

static const char *ending_words(struct arena *arena, int status)
{
    if (WIFSIGNALED(status))
        return str_printf(arena, "was ended by signal %d (%s)", WTERMSIG(status),
                          strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? str_printf(arena, "failed with status %d", WEXITSTATUS(status))
                               : "exited with status 0";
}

static const char *why_unknown(const struct report *report)
{
    const struct facts *facts = report->facts;
    if (report->is_sources_fault)
        return "the compilers work, so the fault is in the source";
    /* Memory also runs out, and kernels crash, for faults that a text alone does not show. */
    if (report->is_programs_fault)
        return facts->command ? "set-up is not the cause" : "set-up is probably not the cause";
    if (report->ignored.count && facts_has_failed(facts))
        return "no other cause was found";
    if (facts->command)
        return facts->command->status ? "no cause was found" : "not all of the run was seen";
    if (facts->text->tells_of_cuda || facts->text->last_error || facts->text->tells_of_failure ||
        (facts->text->count && !facts->coverage.read.count))
        return report_count(report, SEVERITY_WARNING) ? "no cause is certain"
                                                      : "no cause was found";
    return facts->coverage.read.count ? "not everything was read" : "nothing was examined";
}

static const char *all_clear(const struct report *report)
{
    const struct facts *facts = report->facts;
    if (facts->toolchain->working.count && !facts->command)
        return str_printf(report->arena, "a kernel compiles and links here, with %s",
                          (const char *)facts->toolchain->working.items[0]);
    if (!facts->loading->libraries.count && !facts->gpucode->builds.count &&
        !facts->build->toolkits.count && !report->all.count && !report->done_without.count)
        return facts->command ? "it looked up no CUDA library"
                              : "nothing that was examined names a CUDA library";
    bool has_gaps = facts->command ? report->unseen.count
                                   : facts->coverage.skipped.count || code_is_unjudged(facts);
    return report->ignored.count ? "no other problem found"
           : has_gaps            ? "no problem found in what was examined"
                                 : "no problem found";
}

static const char *verdict_words(const struct report *report)
{
    struct arena *arena = report->arena;
    size_t errors = report_count(report, SEVERITY_ERROR);
    size_t warnings = report_count(report, SEVERITY_WARNING);
    size_t repaired = 0;
    struct list parts =
        list_of(arena, report->verdict == VERDICT_UNKNOWN ? why_unknown(report) : NULL);
    LIST_EACH (const struct finding, finding, report->findings)
        repaired += finding->severity == SEVERITY_ERROR && finding->fate == FATE_REPAIRED;
    if (errors)
        list_add(
            arena, &parts,
            str_printf(arena, "%s%s", str_counted(arena, errors, "problem"),
                       repaired ? str_printf(arena, ", %zu repaired for this run", repaired) : ""));
    if (warnings)
        list_add(arena, &parts, str_counted(arena, warnings, "warning"));
    if (report->ignored.count)
        list_add(
            arena, &parts,
            str_printf(arena, "%s ignored", str_counted(arena, report->ignored.count, "finding")));
    if (report->verdict == VERDICT_SOUND && !warnings)
        list_add(arena, &parts, all_clear(report));
    return str_join(arena, parts, "; ", SIZE_MAX);
}

const char *output_headline(const struct report *report, struct census census)
{
    struct arena *arena = report->arena;
    const struct command_result *command = report->facts->command;
    const char *words = verdict_words(report);
    if (!command && report->facts->target.is_named && census.programs > 1 && census.broken)
        return str_printf(arena, "%zu of %zu CUDA programs would break: %s.", census.broken,
                          census.programs, words);
    if (!command)
        return str_printf(arena, "%c%s.", str_is_letter(*words) ? *words & ~0x20 : *words,
                          words + 1);
    /* A long path says least, and goes first. */
    const char *title = command->title;
    const char *program = str_slice(arena, title, strcspn(title, " "));
    title += strlen(title) > COMMAND_SHOWN ? path_base(program) - program : 0;
    size_t length = strnlen(title, COMMAND_SHOWN);
    while ((title[length] & 0xc0) == 0x80)
        length--;
    bool is_healthy = report->verdict == VERDICT_SOUND && !report_count(report, SEVERITY_WARNING);
    return str_printf(arena, "%.*s%s %s, %s: %s.", (int)length, title, title[length] ? "..." : "",
                      is_healthy ? "succeeded" : ending_words(arena, command->status),
                      report->outcome, words);
}
