/* Code built with newer CUDA headers than the libcuda that it is linked against. */
#include "base/path.h"
#include "cuda/driver.h"
#include "doctor/checks.h"
#include "doctor/evidence/archive.h"
#include "loader/program.h"
#include "loader/symbols.h"
#include "log/words.h"
#include "places/prefix.h"

enum {
    SYMBOLS_SHOWN = 20
};

static struct list driver_calls(struct doctor *doctor, const char *path)
{
    struct elf_file *file = machine_file(doctor->machine, path);
    if (!file->dynamic)
        return archive_read(doctor->arena, path).undefined;
    struct list imports = symbols_imported(doctor->arena, file);
    struct list calls = {0};
    LIST_EACH (const struct symbol_import, import, imports)
        if (!import->library &&
            str_glob_any(catalogue_name("libcuda.so").row->symbols, import->name))
            list_add(doctor->arena, &calls, import->name);
    return calls;
}

/* The libcuda that the linker takes; with no line, the one that it would take for -lcuda. */
static const char *linked_driver(struct doctor *doctor, const struct link_line *link)
{
    struct list dirs = link_dirs(doctor, link);
    if (!link)
        return link_line_find(doctor->arena, dirs, "cuda", false);
    LIST_EACH (const struct link_input, input, link->inputs) {
        const char *path =
            input->file ? input->file : link_line_find(doctor->arena, dirs, input->library, false);
        if (path && str_equal(catalogue_name(path).stem, "libcuda"))
            return path;
    }
    return NULL;
}

/* A libcuda that has all the symbols: one that the line's -L hides, or a toolkit's stub; or NULL.
 */
static const char *sufficient_stub(struct doctor *doctor, const struct link_line *link,
                                   struct list symbols)
{
    for (size_t i = 0; link && i < link->dirs.count; i++) {
        const char *path = path_absolute(
            doctor->arena, path_join(doctor->arena, link->dirs.items[i], "libcuda.so"));
        if (path &&
            !symbols_lacking(doctor->arena, machine_file(doctor->machine, path), symbols).count)
            return path;
    }
    struct resolver *resolver = doctor_any_program(doctor);
    struct request request = request_new(resolver, resolver->process->program, "libcuda.so", false);
    struct place_query query = request_query(resolver, &request);
    LIST_EACH_OF (const char, toolkit, prefix_toolkits(&query)) {
        struct list dirs = prefix_library_dirs(doctor->machine, toolkit);
        LIST_EACH (const char, dir, dirs) {
            const char *path = path_join(doctor->arena, dir, "stubs/libcuda.so");
            if (!symbols_lacking(doctor->arena, machine_file(doctor->machine, path), symbols).count)
                return path;
        }
    }
    return NULL;
}

static void add_link_fix(struct doctor *doctor, struct finding *finding, struct link_line *link,
                         const char *driver, struct list lacking)
{
    struct arena *arena = doctor->arena;
    const char *stub = sufficient_stub(doctor, link, lacking);
    const char *option =
        stub ? str_printf(arena, "-L%s", path_dir(arena, stub)) : "-L$CUDA_HOME/lib64/stubs";
    bool by_path = false;
    for (size_t i = 0; link && i < link->inputs.count; i++) {
        const struct link_input *input = link->inputs.items[i];
        const char *word = link->words.items[input->word];
        const char *at =
            input->file && str_equal(input->file, driver) ? strstr(word, input->written) : NULL;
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
    fix_add(finding, (struct fix){FIX_RELINK, .link = link});
}

/* The files that may give `path` a function: its dependencies, and the inputs of the line. */
static struct list linked_with(struct doctor *doctor, const char *path,
                               const struct link_line *link)
{
    struct process *host = doctor_any_program(doctor)->process;
    struct process *process = process_copy(host, host->objects.count);
    struct object *object = process_add(process, machine_file(doctor->machine, path), NULL);
    struct list paths = {0};
    LIST_EACH (const char, name, object->links.needed) {
        struct found found = search_find(process, object, name);
        if (search_path_of(&found))
            list_add(doctor->arena, &paths, search_path_of(&found));
    }
    if (!link)
        return paths;
    struct list dirs = link_dirs(doctor, link);
    LIST_EACH (const struct link_input, input, link->inputs) {
        const char *file =
            input->file ? input->file
                        : link_line_find(doctor->arena, dirs, input->library, input->is_static);
        if (file)
            list_add(doctor->arena, &paths, file);
    }
    return paths;
}

/* Those of the symbols that none of the files defines. */
static struct list defined_by_none(struct doctor *doctor, struct list paths, struct list symbols)
{
    LIST_EACH (const char, path, paths) {
        const struct elf_file *file = machine_file(doctor->machine, path);
        if (!symbols.count || str_equal(catalogue_name(path).stem, "libcuda"))
            continue;
        if (file->dynamic) {
            symbols = symbols_lacking(doctor->arena, file, symbols);
            continue;
        }
        struct archive archive = archive_read(doctor->arena, path);
        struct list rest = {0};
        LIST_EACH (const char, symbol, symbols)
            if (!table_get(&archive.defined, symbol))
                list_add(doctor->arena, &rest, symbol);
        symbols = rest;
    }
    return symbols;
}

static void report(struct doctor *doctor, const char *path, struct link_line *link,
                   const char *driver, struct list lacking)
{
    if (!lacking.count)
        return;
    struct arena *arena = doctor->arena;
    struct library *library = doctor_library(doctor, driver);
    struct release needed = library_version_with(&library->name, lacking);
    /* A name that neither the table nor a toolkit has may not be the driver's at all. */
    bool certain = needed.count || sufficient_stub(doctor, link, lacking);
    list_sort_strings(lacking);
    struct finding *finding = doctor_add_finding(
        doctor, FINDING_DRIVER_SYMBOL_MISSING, certain ? SEVERITY_ERROR : SEVERITY_WARNING,
        "%s calls %s, which %s lacks", path, str_join(arena, lacking, ", ", SYMBOLS_SHOWN), driver);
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
    add_link_fix(doctor, finding, link, driver, lacking);
    if (needed.count)
        fix_advise(finding,
                   "The program then needs driver %s or later to run. Do not alias a _v2 "
                   "function to the old one.",
                   needed.text);
    if (link && certain)
        doctor_set_cause(doctor, finding, str_printf(arena, "linked %s", driver));
}

static void compare(struct doctor *doctor, const char *path, struct link_line *link,
                    const char *driver, struct list calls)
{
    struct library *library = driver ? doctor_library(doctor, driver) : NULL;
    if (!library || !elf_is_library(library->file))
        return;
    struct list absent = symbols_lacking(doctor->arena, library->file, calls);
    struct list dated = {0};
    struct list undated = {0};
    LIST_EACH (const char, symbol, absent)
        list_add(doctor->arena, driver_debut_of(symbol) ? &dated : &undated, symbol);
    if (undated.count)
        undated = defined_by_none(doctor, linked_with(doctor, path, link), undated);
    report(doctor, path, link, driver, dated);
    report(doctor, path, link, driver, undated);
}

void check_driver_symbols(struct doctor *doctor, const char *path, struct link_line *link)
{
    struct list calls = driver_calls(doctor, path);
    if (!calls.count)
        return;
    const char *linked = linked_driver(doctor, link);
    compare(doctor, path, link, linked, calls);
    /* For a library's own dependency, the linker too takes the libcuda that the loader would. */
    if (link && (linked || !machine_file(doctor->machine, path)->dynamic))
        return;
    struct process *process = doctor_any_program(doctor)->process;
    struct found found = search_find(process, process->program, "libcuda.so.1");
    if (!linked || !elf_same_file(found.file, machine_file(doctor->machine, linked)))
        compare(doctor, path, NULL, search_path_of(&found), calls);
}

void check_undefined_symbols(struct doctor *doctor, struct link_line *link, struct list symbols)
{
    struct list calls = {0};
    LIST_EACH (const char, symbol, symbols)
        if (driver_debut_of(symbol))
            list_add_unique(doctor->arena, &calls, symbol);
    compare(doctor, "the link", link, linked_driver(doctor, link), calls);
}
