#include "places/places.h"

#include "base/path.h"
#include "cuda/driver.h"
#include "cuda/library.h"
#include "loader/ldcache.h"
#include "places/prefix.h"
#include "places/python.h"
#include "places/runfiles.h"

#define PREFIX_VARIABLES "CONDA_PREFIX VIRTUAL_ENV CUDA_HOME CUDA_PATH NVHPC_ROOT"

struct tour {
    struct resolver *resolver;
    struct arena *arena;
    const struct request *request;
    place_visitor *visit;
    void *context;
};

static const char *expand_runfiles(struct resolver *resolver, const struct object *requester,
                                   const char *rest, const char *name)
{
    struct arena *arena = resolver->arena;
    struct list all = runfiles_locate(resolver, requester);
    rest = process_expand(resolver->process, requester, rest + (*rest == '/'));
    LIST_EACH (const struct runfiles, runfiles, all) {
        const char *file =
            rest ? runfiles_path(resolver, runfiles, path_join(arena, rest, name)) : NULL;
        if (file && path_exists(file) && str_equal(path_base(file), name))
            return path_dir(arena, file);
        const char *path = rest ? runfiles_path(resolver, runfiles, rest) : NULL;
        if (path)
            return path;
    }
    return NULL;
}

const char *places_expand(struct resolver *resolver, const struct object *requester,
                          const char *path, const char *name)
{
    struct process *process = resolver->process;
    const char *rest = process_after_token(path, "RUNFILES");
    if (rest)
        return expand_runfiles(resolver, requester, rest, name);
    rest = process_after_token(path, "EXEC_ORIGIN");
    if (rest)
        return process_expand(process, process->program,
                              str_printf(resolver->arena, "${ORIGIN}%s", rest));
    return process_expand(process, requester, path);
}

static bool offer_dirs(struct tour *tour, const char *label, unsigned flags, struct list dirs)
{
    struct place place = {.label = label, .flags = flags};
    LIST_EACH (const char, dir, dirs)
        if (dir && *dir == '/')
            list_extend(tour->arena, &place.files, resolver_libraries_in(tour->resolver, dir));
    return place.files.count && tour->visit(tour->context, &place);
}

static bool offer_dir(struct tour *tour, const char *label, unsigned flags, const char *dir)
{
    void *item = (void *)dir;
    return offer_dirs(tour, label, flags, (struct list){&item, 1, 1});
}

static bool offer_beside(struct tour *tour, const struct object *object, unsigned flags)
{
    if (*object->path != '/')
        return false;
    const char *label = str_printf(tour->arena, "beside %s", path_base(object->path));
    const char *dir = path_dir(tour->arena, object->path);
    if (offer_dir(tour, label, flags, dir))
        return true;
    const char *real = path_real(tour->arena, object->path);
    return real && !str_equal(path_dir(tour->arena, real), dir) &&
           offer_dir(tour, label, flags, path_dir(tour->arena, real));
}

static bool offer_rules(struct tour *tour, struct list rules)
{
    const struct request *request = tour->request;
    LIST_EACH (const struct rule, rule, rules)
        if (rule->verb == RULE_SEARCH && rule_applies_to(rule, request->requester->path) &&
            offer_dir(
                tour, str_printf(tour->arena, "through %s", rule->place), PLACE_EXPLICIT,
                places_expand(tour->resolver, request->requester, rule->target, request->name)))
            return true;
    return false;
}

static bool offer_loaded(struct tour *tour, bool driver)
{
    LIST_EACH (const struct object, object, tour->resolver->process->objects) {
        const struct copy *copy = copy_of(tour->resolver, object);
        if (copy && catalogue_is(&copy->name, ROW_DRIVER) == driver &&
            offer_beside(tour, object, 0))
            return true;
    }
    return false;
}

/* A RUNPATH is not inherited, and that is how most libraries come to be missed. */
static bool offer_run_paths(struct tour *tour)
{
    struct process *process = tour->resolver->process;
    for (struct object *at = tour->request->requester; at; at = process_above(process, at)) {
        const char *label = str_printf(tour->arena, "in the run path of %s", path_base(at->path));
        if (offer_dirs(tour, label, PLACE_ORDERED | PLACE_IN_USE, search_run_path(process, at)))
            return true;
    }
    return false;
}

static bool offer_runfiles(struct tour *tour)
{
    struct list all = runfiles_locate(tour->resolver, tour->request->requester);
    LIST_EACH (const struct runfiles, runfiles, all) {
        for (enum runfiles_pass pass = 0; pass < RUNFILES_PASSES; pass++) {
            struct place place = {
                .label = "in the runfiles",
                .flags = PLACE_IN_USE,
                .files = runfiles_libraries(tour->resolver, runfiles, pass, tour->request->name)};
            if (tour->visit(tour->context, &place))
                return true;
        }
    }
    return false;
}

static bool offer_sites(struct tour *tour)
{
    struct list sites = python_sites(tour->resolver, tour->request->requester);
    LIST_EACH (const char, site, sites)
        if (offer_dirs(tour, "in site-packages", PLACE_IN_USE,
                       python_library_dirs(tour->resolver, site)))
            return true;
    return false;
}

static bool offer_prefix(struct tour *tour, const char *label, unsigned flags, const char *prefix)
{
    return prefix && offer_dirs(tour, label, flags, prefix_library_dirs(tour->resolver, prefix));
}

static bool offer_own_prefixes(struct tour *tour)
{
    struct resolver *resolver = tour->resolver;
    struct process *process = resolver->process;
    struct list paths = {0};
    struct list prefixes = {0};
    list_add(tour->arena, &paths, tour->request->requester->path);
    if (*tour->request->requester->path)
        list_add_unique(tour->arena, &paths, path_real(tour->arena, paths.items[0]));
    list_extend(tour->arena, &paths, process->invoked_as);
    list_add_unique(tour->arena, &paths, process->program->path);
    LIST_EACH (const char, path, paths)
        list_add_unique(tour->arena, &prefixes, prefix_holding(resolver, path));
    LIST_EACH (const struct object, object, process->objects)
        if (copy_of(resolver, object))
            list_add_unique(tour->arena, &paths, object->path);
    LIST_EACH (const char, path, paths)
        if (offer_dirs(tour, str_printf(tour->arena, "installed with %s", path_base(path)), 0,
                       prefix_companion_dirs(resolver, path)))
            return true;
    LIST_EACH (const char, prefix, prefixes)
        if (offer_prefix(tour, str_printf(tour->arena, "in the prefix %s", prefix), 0, prefix))
            return true;
    return offer_beside(tour, process->program, 0);
}

/* The copies that glibc's first choice hides, and those that it would find under another name. */
static bool offer_search_path(struct tour *tour, bool driver)
{
    struct object *requester = tour->request->requester;
    struct list entries = search_entries(tour->resolver->process, requester);
    const char *origin = path_real(tour->arena, path_dir(tour->arena, requester->path));
    struct list dirs = {0};
    LIST_EACH (const struct search_entry, entry, entries) {
        if (entry->via == VIA_CACHE)
            break;
        if (!driver || !entry->owner || !str_equal(path_real(tour->arena, entry->dir), origin))
            list_add(tour->arena, &dirs, entry->dir);
    }
    return offer_dirs(tour, "on the search path", PLACE_ORDERED | PLACE_IN_USE, dirs);
}

static bool offer_variables(struct tour *tour)
{
    struct resolver *resolver = tour->resolver;
    struct list names = str_split(tour->arena, PREFIX_VARIABLES, " ");
    LIST_EACH (const char, name, names) {
        const char *prefix = resolver_dir_variable(resolver, name);
        const char *label = str_printf(tour->arena, "under %s", name);
        if (prefix &&
            (offer_prefix(tour, label, PLACE_AMBIENT, prefix) ||
             offer_dirs(tour, label, PLACE_AMBIENT, prefix_companion_dirs(resolver, prefix))))
            return true;
    }
    const char *spack = resolver_dir_variable(resolver, "SPACK_ENV");
    return spack && offer_prefix(tour, "in the view of SPACK_ENV", PLACE_AMBIENT,
                                 path_join(tour->arena, spack, ".spack-env/view"));
}

static bool offer_system(struct tour *tour)
{
    struct machine *machine = tour->resolver->process->machine;
    if (tour->request->requester->links.flags_1 & DF_1_NODEFLIB)
        return false;
    struct place place = {.label = "through ld.so.cache", .flags = PLACE_ORDERED};
    struct list entries = machine_cache(machine);
    LIST_EACH (const struct ldcache_entry, entry, entries)
        if (*entry->path == '/' && !entry->level && catalogue_knows(entry->name))
            list_add(tour->arena, &place.files, entry->path);
    return tour->visit(tour->context, &place) ||
           offer_dirs(tour, "in a default directory", PLACE_ORDERED, machine_default_dirs(machine));
}

static bool offer_driver_places(struct tour *tour)
{
    bool companion = !catalogue_is(&tour->request->wanted, ROW_KERNEL);
    return (companion && offer_loaded(tour, true)) || offer_search_path(tour, true) ||
           offer_system(tour) ||
           offer_dirs(tour, "in the system's driver directory", PLACE_ORDERED,
                      str_split(tour->arena, driver_dirs, ":"));
}

static bool offer_toolkit_places(struct tour *tour)
{
    return offer_beside(tour, tour->request->requester, PLACE_OWN) || offer_loaded(tour, false) ||
           offer_run_paths(tour) || offer_runfiles(tour) || offer_sites(tour) ||
           offer_own_prefixes(tour) || offer_search_path(tour, false) || offer_variables(tour) ||
           offer_system(tour);
}

void places_search(struct resolver *resolver, const struct request *request, place_visitor *visit,
                   void *context)
{
    struct tour tour = {resolver, resolver->arena, request, visit, context};
    if (offer_rules(&tour, resolver->rules->rules) || offer_rules(&tour, resolver->rules->path))
        return;
    if (catalogue_is(&request->wanted, ROW_DRIVER))
        offer_driver_places(&tour);
    else
        offer_toolkit_places(&tour);
}
