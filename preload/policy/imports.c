#include "policy/imports.h"

#include "cuda/functions.h"
#include "loader/symbols.h"

/* A symbol without a version can come from any object, whatever it is called. */
static bool defined_elsewhere(struct resolver *resolver, const struct library *library,
                              const char *symbol)
{
    LIST_EACH (const struct object, object, resolver->process->objects) {
        const struct library *other = library_of(resolver->inventory, object);
        if (!(other && str_equal(other->name.stem, library->name.stem)) &&
            symbols_defines(resolver->arena, process_file(resolver->process, object), symbol))
            return true;
    }
    return false;
}

static struct list lacking_for(struct resolver *resolver, const struct request *request,
                               const struct library *library, const struct object *user)
{
    struct arena *arena = resolver->arena;
    struct list imports = symbols_imported(arena, process_file(resolver->process, user));
    struct list versions = symbols_versions_defined(arena, library->file);
    struct list unversioned = {0};
    struct list certain = {0};
    struct list likely = {0};
    LIST_EACH (const struct symbol_import, import, imports) {
        bool from_it = str_equal(import->library, request->name);
        /* glibc lets a file with no versions at all pass. */
        if (from_it && import->version && versions.count &&
            !list_has_string(versions, import->version))
            list_add(arena, &unversioned,
                     str_printf(arena, "%s@%s", import->name, import->version));
        else if (from_it)
            list_add(arena, &certain, import->name);
        else if (!import->library && functions_belong_to(request->wanted.row, import->name))
            list_add(arena, &likely, import->name);
    }
    struct list lacking = symbols_lacking(arena, library->file, certain);
    list_extend(arena, &lacking, unversioned);
    likely = symbols_lacking(arena, library->file, likely);
    LIST_EACH (const char, symbol, likely)
        if (!defined_elsewhere(resolver, library, symbol))
            list_add(arena, &lacking, symbol);
    list_sort_strings(lacking);
    return lacking;
}

const struct reason *imports_fault(struct resolver *resolver, const struct request *request,
                                   const struct library *library)
{
    LIST_EACH (const struct object, user, request->users) {
        struct list lacking = lacking_for(resolver, request, library, user);
        if (lacking.count)
            return REASON(resolver->arena, REASON_SYMBOLS, .symbols = lacking, .other = user->path,
                          .wanted = library_version_with(&library->name, lacking));
    }
    return NULL;
}

bool imports_bind_to(struct resolver *resolver, const struct object *library)
{
    struct arena *arena = resolver->arena;
    struct process *process = resolver->process;
    LIST_EACH (const struct object, user, process->objects) {
        struct list names = {0};
        bool needs_it = false;
        LIST_EACH (const char, name, user->links.needed)
            needs_it |= process_answers_to(library, name);
        if (!needs_it)
            continue;
        LIST_EACH_OF (const struct symbol_import, import,
                      symbols_imported(arena, process_file(process, user)))
            list_add(arena, &names, import->name);
        if (symbols_lacking(arena, process_file(process, library), names).count < names.count)
            return true;
    }
    return false;
}
