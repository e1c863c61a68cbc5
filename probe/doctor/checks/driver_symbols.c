/* Code built with newer CUDA headers than the libcuda that it is linked against. */
#include "doctor/checks/checks.h"
#include "doctor/facts/driver_imports.h"
#include "log/words.h"

enum {
    SYMBOLS_SHOWN = 20
};

static void add_link_fix(struct finding *finding, const struct driver_imports *calls)
{
    struct arena *arena = finding->arena;
    struct link_line *link = calls->link;
    const char *driver = calls->driver->file->path;
    const char *stub = calls->stub;
    const char *option =
        stub ? str_printf(arena, "-L%s", path_dir(arena, stub)) : "-L$CUDA_HOME/lib64/stubs";
    bool by_path = false;
    for (size_t i = 0; link && i < link->inputs.count; i++) {
        const struct link_input *input = link->inputs.items[i];
        const char *word = link->words.items[input->word];
        const char *at = input->file && str_equal(path_tidy(arena, input->file), driver)
                             ? strstr(word, input->written)
                             : NULL;
        const char *written = input->written;
        if (input->library && str_after(input->library, ":libcuda.so."))
            at = strstr(word, written = str_printf(arena, "-l%s", input->library));
        by_path |= at != NULL;
        if (at && stub)
            link->edits.items[input->word] =
                str_printf(arena, "%.*s%s%s", (int)(at - word), word, stub, at + strlen(written));
    }
    if (by_path)
        fix_advise(finding,
                   "The line names %s by path, so -L has no effect: put %s in its place. In CMake, "
                   "link CUDA::cuda_driver, and set CUDA_cuda_driver_LIBRARY to the stub if it "
                   "finds this file.",
                   driver, stub ? stub : "the toolkit's lib64/stubs/libcuda.so");
    else
        fix_advise(finding, "Link against the toolkit's stub: put %s ahead of every other -L.",
                   option);
    if (!link || !stub)
        return;
    if (!by_path)
        list_add_unique(arena, &link->front, option);
    fix_relink(finding, link);
}

static void report_calls(struct report *report, const struct driver_imports *calls)
{
    struct arena *arena = report->arena;
    struct library *library = calls->driver;
    const char *driver = library->file->path;
    struct list lacking = calls->lacking;
    struct release needed = library_version_with(&library->name, lacking);
    /* A name that neither the table nor a toolkit has may not be the driver's at all. */
    bool certain = needed.count || calls->stub;
    struct finding *finding = report_add(
        report, FINDING_DRIVER_SYMBOL_MISSING, certain ? SEVERITY_ERROR : SEVERITY_WARNING,
        "%s calls %s, which %s lacks", calls->path ? calls->path : "the link",
        str_join(arena, lacking, ", ", SYMBOLS_SHOWN), driver);
    for (size_t i = 0; i < lacking.count && i < SYMBOLS_SHOWN; i++) {
        struct buf text = {.arena = arena};
        if (words_debut(&text, "", lacking.items[i]))
            finding_add_evidence(finding, "%s", buf_finish(&text));
    }
    if (!certain)
        finding_add_evidence(finding, "this is no fault if another file of the program defines "
                                      "what is called");
    if (library_version_text(library))
        finding_add_evidence(finding, "%s is driver %s", driver, library_version(library)->text);
    add_link_fix(finding, calls);
    if (needed.count)
        fix_advise(finding,
                   "The program then needs driver %s or later to run. Do not alias a _v2 "
                   "function to the old one.",
                   needed.text);
    if (calls->link && certain)
        report_set_cause(report, finding, str_printf(arena, "linked %s", driver));
}

void check_driver_symbols(struct report *report)
{
    /* The linker's own word is for where the objects are gone, or on another machine. */
    LIST_EACH (const struct driver_imports, calls, report->facts->driver_imports)
        if (calls->path || (!calls->link->front.count && !report_count(report, SEVERITY_ERROR)))
            report_calls(report, calls);
}
