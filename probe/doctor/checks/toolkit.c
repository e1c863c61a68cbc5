/* The nvcc on PATH, CUDA_HOME and the libcudadevrt.a that nvcc links must be of one toolkit. */
#include "doctor/facts/toolkit.h"
#include "doctor/checks/checks.h"
#include "doctor/fixes/remedies.h"

/* The module that was loaded last supplies nvcc, and the toolkit's own should. */
static bool add_module_fix(struct report *report, struct finding *finding)
{
    struct arena *arena = report->arena;
    struct list modules = remedy_cuda_modules(report->facts);
    if (modules.count)
        finding_add_evidence(finding, "LOADEDMODULES has, in this order: %s",
                             str_join(arena, modules, ", ", SIZE_MAX));
    if (modules.count < 2 || str_glob_any("cuda* CUDA*", modules.items[modules.count - 1]))
        return false;
    struct fix unload = {FIX_MODULE, .words = list_of(arena, "unload")};
    struct fix load = {FIX_MODULE, .words = list_of(arena, "load")};
    for (size_t i = modules.count; i-- > 0;) {
        list_add(arena, &unload.words, modules.items[i]);
        list_add(arena, &load.words, modules.items[i]);
    }
    fix_add(finding, unload);
    fix_add(finding, load);
    return true;
}

static void describe(struct report *report, struct finding *finding, const struct toolkit *toolkit)
{
    finding_add_evidence(finding, "the nvcc on PATH is %s, and reports %s", toolkit->nvcc,
                         toolkit->compiler.text);
    if (toolkit->home)
        finding_add_evidence(finding, "CUDA_HOME is %s, of release %s", toolkit->home,
                             toolkit->of_home.count ? toolkit->of_home.text : "unknown");
    if (toolkit->dirs.count)
        finding_add_evidence(finding, "it links from %s",
                             str_join(report->arena, toolkit->dirs, ", ", SIZE_MAX));
}

/* The flags less those that name the directory, as one word; none if nothing is left. */
static struct list without_dir(struct arena *arena, const char *flags, const char *dir)
{
    struct list kept = {0};
    LIST_EACH_OF (const char, word, str_split(arena, flags, " ")) {
        if (strstr(word, dir))
            kept.count -=
                kept.count && str_glob_any("-L --library-path", kept.items[kept.count - 1]);
        else if (*word)
            list_add(arena, &kept, word);
    }
    return list_of(arena, kept.count ? str_join(arena, kept, " ", SIZE_MAX) : NULL);
}

static void report_archive(struct report *report, const struct toolkit *toolkit)
{
    const struct release *ours = &toolkit->compiler;
    const struct release *theirs = &toolkit->of_archive;
    bool newer = release_compare(theirs, ours, 2) > 0;
    struct finding *finding = report_add(
        report, FINDING_TOOLKIT_MISMATCH, newer ? SEVERITY_ERROR : SEVERITY_WARNING,
        "nvcc is release %s, and %s is release %s", ours->text, toolkit->archive, theirs->text);
    if (newer)
        finding_add_evidence(finding,
                             "the device link fails with \"newer than toolkit (%d%d vs %d%d)\"",
                             theirs->part[0], theirs->part[1], ours->part[0], ours->part[1]);
    describe(report, finding, toolkit);
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "LIBRARIES"};
    const char *dir = path_dir(report->arena, toolkit->archive);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = facts_variable(report->facts, variables[i]);
        if (value && strstr(value, dir))
            fix_add(finding, (struct fix){FIX_SET, variables[i],
                                          .words = without_dir(report->arena, value, dir)});
    }
    if (finding->fixes.count || !add_module_fix(report, finding))
        fix_advise(finding, "Take %s off the link path, or use the nvcc of release %s.", dir,
                   theirs->text);
}

/* torch builds its extensions, and refuses an nvcc of another major. Returns false if they match.
 */
static bool report_framework(struct report *report, const struct toolkit *toolkit,
                             enum severity severity)
{
    LIST_EACH (const struct framework, framework, report->facts->frameworks) {
        if (!framework->row->companions ||
            release_compare(&framework->cuda, &toolkit->compiler, 1) == 0)
            continue;
        struct finding *finding = report_add(
            report, FINDING_TOOLKIT_MISMATCH, severity,
            "nvcc is release %s, and %s is built with CUDA %s, so it cannot build extensions for "
            "that",
            toolkit->compiler.text, distribution_title(report->arena, framework->distribution),
            framework->cuda.text);
        describe(report, finding, toolkit);
        fix_advise(finding,
                   "To build one, put the nvcc of CUDA %s on PATH, and set CUDA_HOME to its "
                   "toolkit. In a conda prefix, that is the package cuda-nvcc=%s.",
                   framework->cuda.text, framework->cuda.text);
        return true;
    }
    return false;
}

static void report_home(struct report *report, const struct toolkit *toolkit)
{
    struct finding *finding = report_add(report, FINDING_TOOLKIT_MISMATCH, SEVERITY_WARNING,
                                         "nvcc is release %s, and CUDA_HOME is release %s",
                                         toolkit->compiler.text, toolkit->of_home.text);
    describe(report, finding, toolkit);
    if (!add_module_fix(report, finding))
        fix_replace(finding, "CUDA_HOME", toolkit->home, toolkit->nvcc_home);
}

void check_toolkit(struct report *report)
{
    LIST_EACH (const struct toolkit, toolkit, report->facts->toolkits) {
        bool differs = release_compare(&toolkit->of_home, &toolkit->compiler, 2) != 0;
        /* An older archive of the same major links. */
        if (release_compare(&toolkit->of_archive, &toolkit->compiler, 2) > 0 ||
            release_compare(&toolkit->of_archive, &toolkit->compiler, 1) < 0)
            report_archive(report, toolkit);
        else if (!toolkit->is_for_archive &&
                 !report_framework(report, toolkit, differs ? SEVERITY_WARNING : SEVERITY_NOTE) &&
                 differs)
            report_home(report, toolkit);
    }
}
