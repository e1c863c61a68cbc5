#include "places/nearby.h"

#include "loader/search.h"

static void add_beside(const struct place_query *query, const struct object *object,
                       struct list *roots)
{
    struct arena *arena = query->arena;
    if (*object->path != '/')
        return;
    const char *real = machine_real(query->process->machine, object->path);
    struct list dirs = list_of(arena, path_dir(arena, object->path));
    list_add_unique(arena, &dirs, real ? path_dir(arena, real) : NULL);
    LIST_EACH (const char, dir, dirs)
        root_add(arena, roots, ROOT_DIRS, path_base(object->path), list_of(arena, dir));
}

void nearby_loaded(const struct place_query *query, struct list *roots)
{
    struct list paths = {0};
    LIST_EACH (const struct object, object, query->process->objects)
        if (library_of(query->inventory, object))
            list_add(query->arena, &paths, object->path);
    root_add(query->arena, roots, ROOT_FILES, "loaded", paths);
    root_add(query->arena, roots, ROOT_FILES, "in use by another library", query->in_use);
}

void nearby_requester(const struct place_query *query, struct list *roots)
{
    add_beside(query, query->requester, roots);
}

void nearby_program(const struct place_query *query, struct list *roots)
{
    add_beside(query, query->process->program, roots);
}

void nearby_libraries(const struct place_query *query, struct list *roots)
{
    bool driver = catalogue_is(&query->wanted, ROW_DRIVER);
    LIST_EACH (const struct object, object, query->process->objects) {
        const struct library *library = library_of(query->inventory, object);
        if (library && catalogue_is(&library->name, ROW_DRIVER) == driver)
            add_beside(query, object, roots);
    }
}

void nearby_run_paths(const struct place_query *query, struct list *roots)
{
    struct process *process = query->process;
    for (struct object *at = query->requester; at; at = process_above(process, at))
        root_add(query->arena, roots, ROOT_DIRS, path_base(at->path), search_run_path(process, at));
}
