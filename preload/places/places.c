#include "places/places.h"

#include "places/drivers.h"
#include "places/nearby.h"
#include "places/prefix.h"
#include "places/python.h"
#include "places/runfiles.h"
#include "places/system.h"

#define PLACE_DRIVER (PLACE_KERNEL | PLACE_DRIVER_PART)
#define PLACE_ALL (PLACE_TOOLKIT | PLACE_DRIVER)

static void add_named_roots(const struct place_query *query, struct list *roots)
{
    list_extend(query->arena, roots, query->named_roots);
}

/* The search order of libcudaresolve(7). */
static const struct place places[] = {
    {"already", PLACE_ALL | PLACE_ORDERED | PLACE_OWN | PLACE_LOADED, nearby_loaded},
    {"through", PLACE_ALL | PLACE_EXPLICIT, add_named_roots},
    {"beside", PLACE_TOOLKIT | PLACE_OWN, nearby_requester},
    {"beside", PLACE_TOOLKIT | PLACE_DRIVER_PART, nearby_libraries},
    {"in the run path of", PLACE_TOOLKIT | PLACE_ORDERED | PLACE_IN_USE, nearby_run_paths},
    {"in the runfiles", PLACE_TOOLKIT | PLACE_IN_USE, runfiles_roots},
    {"in site-packages", PLACE_TOOLKIT | PLACE_IN_USE, python_roots},
    {"installed with", PLACE_TOOLKIT, prefix_companion_roots},
    {"in the prefix", PLACE_TOOLKIT, prefix_own_roots},
    {"beside", PLACE_TOOLKIT, nearby_program},
    {"on the search path", PLACE_ALL | PLACE_ORDERED | PLACE_IN_USE, system_search_path},
    {"under", PLACE_TOOLKIT | PLACE_AMBIENT, prefix_variable_roots},
    {"through ld.so.cache", PLACE_ALL | PLACE_ORDERED, system_cache},
    {"in a default directory", PLACE_ALL | PLACE_ORDERED, system_default_dirs},
    {"in the system's driver directory", PLACE_DRIVER | PLACE_ORDERED, drivers_roots},
    {"in the compat directory of", PLACE_KERNEL | PLACE_COMPAT, drivers_compat_roots},
    {"in the toolkit", PLACE_TOOLKIT | PLACE_AMBIENT, prefix_default_roots},
};

static struct list library_dirs(const struct place_query *query, const struct root *root)
{
    struct machine *machine = query->process->machine;
    struct list dirs = {0};
    LIST_EACH (const char, item, root->items)
        list_extend(query->arena, &dirs,
                    root->kind == ROOT_SITE     ? python_library_dirs(machine, item)
                    : root->kind == ROOT_PREFIX ? prefix_library_dirs(machine, item)
                                                : list_of(query->arena, item));
    return dirs;
}

static struct list library_paths(const struct place_query *query, const struct root *root)
{
    if (root->kind == ROOT_FILES)
        return root->items;
    struct list dirs = library_dirs(query, root);
    struct list paths = {0};
    /* A relative entry would mean the working directory, which is never searched. */
    LIST_EACH (const char, dir, dirs)
        if (*dir == '/')
            list_extend(query->arena, &paths, library_paths_in(query->process->machine, dir));
    return paths;
}

static bool search_runfiles(const struct place_query *query, const struct place *place,
                            const struct root *root, place_visitor *visit, void *context)
{
    for (enum runfiles_pass pass = 0; pass < RUNFILES_PASSES; pass++)
        if (visit(context, place, root, runfiles_libraries(query, root->items.items[0], pass)))
            return true;
    return false;
}

static bool search_root(const struct place_query *query, const struct place *place,
                        const struct root *root, place_visitor *visit, void *context)
{
    if (root->kind != ROOT_RUNFILES)
        return visit(context, place, root, library_paths(query, root));
    /* A large tree takes long to check for changes, so that is done only after a miss. */
    bool remembered = runfiles_remembered(query, root->items.items[0]);
    return search_runfiles(query, place, root, visit, context) ||
           (remembered && runfiles_forget_if_changed(query, root->items.items[0]) &&
            search_runfiles(query, place, root, visit, context));
}

void places_search(const struct place_query *query, place_visitor *visit, void *context)
{
    unsigned kind = catalogue_is(&query->wanted, ROW_KERNEL)   ? PLACE_KERNEL
                    : catalogue_is(&query->wanted, ROW_DRIVER) ? PLACE_DRIVER_PART
                                                               : PLACE_TOOLKIT;
    for (const struct place *place = places; place < places + COUNT_OF(places); place++) {
        struct list roots = {0};
        if (place->flags & kind)
            place->add_roots(query, &roots);
        LIST_EACH (const struct root, root, roots)
            if (search_root(query, place, root, visit, context))
                return;
    }
}

static const char *expand_runfiles(const struct place_query *query, const char *rest)
{
    struct arena *arena = query->arena;
    struct list all = runfiles_locate(query);
    const char *name = path_base(query->name);
    rest = process_expand(query->process, query->requester, rest + (*rest == '/'));
    if (!rest)
        return NULL;
    LIST_EACH (const struct runfiles, runfiles, all) {
        const char *file = runfiles_path(query, runfiles, path_join(arena, rest, name));
        if (file && path_exists(file) && str_equal(path_base(file), name))
            return path_dir(arena, file);
        const char *path = runfiles_path(query, runfiles, rest);
        if (path)
            return path;
    }
    return NULL;
}

const char *places_expand(const struct place_query *query, const char *path)
{
    struct process *process = query->process;
    const char *rest = process_after_token(path, "RUNFILES");
    if (rest)
        return expand_runfiles(query, rest);
    rest = process_after_token(path, "EXEC_ORIGIN");
    if (rest)
        return process_expand(process, process->program,
                              str_printf(query->arena, "${ORIGIN}%s", rest));
    return process_expand(process, query->requester, path);
}
