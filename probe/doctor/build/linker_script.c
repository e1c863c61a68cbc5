/* A ".so" that is a linker script, and names a file that is gone. */
#include "doctor/build/build.h"
#include "doctor/inputs.h"
#include "doctor/loading/loading.h"
#include "loader/ldscript.h"
#include "policy/selection.h"

/* ld tries an entry as it stands, beside the script, and on its search path. */
static bool resolves(struct facts *facts, const char *script, const char *entry, struct list dirs,
                     const char *sysroot)
{
    struct arena *arena = facts->arena;
    const char *rooted = *entry == '=' ? entry + 1 : str_after(entry, "$SYSROOT");
    if (str_after(entry, "-l"))
        return link_line_find(arena, dirs, entry + strlen("-l"), false);
    if (rooted || *entry == '/')
        return path_exists(rooted ? rooted : entry) ||
               path_exists(str_printf(arena, "%s%s", sysroot, rooted ? rooted : entry));
    return path_exists(entry) || path_exists(path_join(arena, path_dir(arena, script), entry)) ||
           link_line_find(arena, dirs, str_printf(arena, ":%s", entry), false);
}

/* The program's other libraries come from the link line, so that has the release to take. */
static const char *replacement_for(struct facts *facts, const char *script, const char *name,
                                   struct list dirs, const struct link_line *link)
{
    struct resolver *resolver = facts_any_program(facts);
    const struct elf_file *own = facts_file(facts, script);
    struct request request =
        request_new(resolver, process_add(resolver->process, own, NULL), name, false);
    const char *exact = str_printf(facts->arena, ":%s", name);
    const char *choices[] = {
        link ? link_line_find(facts->arena, link->dirs, exact, false) : NULL,
        request.wanted.row ? selection_make(resolver, &request, REASON_LINKER_SCRIPT).file.path
                           : NULL,
        link_line_find(facts->arena, dirs, exact, false)};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i] && !elf_same_file(facts_file(facts, choices[i]), own))
            return choices[i];
    return NULL;
}

/* A sound script still cannot be opened with dlopen, though it may never be. */
static void add_as_library(struct facts *facts, const char *path, enum source source)
{
    struct resolver *resolver = facts_any_program(facts);
    struct plan plan =
        plan_open(resolver, resolver->process->program, path_absolute(facts->arena, path));
    struct lookup_context *context = context_new(facts, resolver, &plan, plan.lookups.items[0]);
    context->source = source;
    context->need = NEED_GUESSED;
    context->traits = IS_HYPOTHETICAL;
    list_add(facts->arena, &facts->loading->lookups, context);
}

void input_linker_script(struct facts *facts, const char *path, const struct link_line *link,
                         enum source source)
{
    struct arena *arena = facts->arena;
    struct ldscript script = ldscript_read(arena, path);
    struct list dirs = driver_imports_link_dirs(facts, link);
    bool sound = true;
    facts->build->has_scripts = true;
    list_extend(arena, &dirs, script.search_dirs);
    list_add(arena, &dirs, path_dir(arena, path));
    if (script.unfinished && source == SOURCE_NAMED)
        facts_refuse(facts, path, "this linker script leaves a bracket, quotation or comment open");
    LIST_EACH (const char, entry, script.inputs) {
        const char *name = path_base(ldscript_file_name(arena, entry));
        /* The compiler adds directories that we do not know, and a sysroot to absolute paths. */
        bool cuda = catalogue_knows(name) || strstr(entry, "/cuda");
        if ((!cuda && (source != SOURCE_NAMED || !strchr(entry, '/'))) ||
            resolves(facts, path, entry, dirs, link && link->sysroot ? link->sysroot : ""))
            continue;
        struct script_gap gap = {path, entry, name, replacement_for(facts, path, name, dirs, link)};
        LIST_ADD_COPY(arena, &facts->build->script_gaps, gap);
        sound = false;
    }
    if (sound && !link && catalogue_knows(path) && path_absolute(arena, path))
        add_as_library(facts, path, source);
}
