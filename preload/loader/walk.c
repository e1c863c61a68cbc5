#include "loader/walk.h"

struct object *walk_admit(struct process *process, struct object *parent, const char *name,
                          const struct found *found)
{
    if (found->loaded)
        return found->loaded;
    if (!found->file || !elf_is_library(found->file) || process->objects.count >= WALK_MAX_OBJECTS)
        return NULL;
    struct object *object = process_find_file(process, found->file);
    if (!object)
        object = process_add(process, found->file, parent);
    list_add(process->arena, &object->names, name);
    return object;
}

bool walk_dependencies(struct process *process, size_t first, walk_chooser *choose, void *context)
{
    bool complete = true;
    for (size_t i = first; i < process->objects.count; i++) {
        struct object *user = process->objects.items[i];
        user->needs = (struct list){0};
        LIST_EACH (const char, name, user->links.needed) {
            struct found found = search_find(process, user, name);
            if (choose)
                choose(context, user, name, &found);
            struct need *need = ARENA_NEW(process->arena, struct need);
            need->name = name;
            need->object = walk_admit(process, user, name, &found);
            list_add(process->arena, &user->needs, need);
            complete &= need->object != NULL;
        }
    }
    return complete;
}
