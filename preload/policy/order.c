#include "policy/order.h"

struct schedule {
    struct process *process;
    struct list early; /* the objects that are loaded by path, ahead of the root */
    struct list visited;
};

/* Loaded ahead of the root, an object inherits nobody's DT_RPATH, and nobody has yet brought in
 * its dependencies. Those that it would not find by itself must be loaded ahead of it in turn. */
static void mark_stranded(struct schedule *schedule, const struct object *object,
                          struct object *parent)
{
    struct process *process = schedule->process;
    struct object *alone = ARENA_NEW(process->arena, struct object);
    *alone = *object;
    alone->parent = parent;
    list_add(process->arena, &schedule->visited, object);
    LIST_EACH (const struct need, need, object->needs) {
        if (!need->object || need->object->resident || list_has(schedule->early, need->object))
            continue;
        struct list copies = search_all(process, alone, need->name);
        const struct found *first = copies.count ? copies.items[0] : NULL;
        bool finds_it = first && elf_same_file(first->file, process_file(process, need->object));
        if (!finds_it && !strchr(need->name, '/'))
            list_add(process->arena, &schedule->early, need->object);
        else if (!list_has(schedule->visited, need->object))
            mark_stranded(schedule, need->object, alone);
    }
}

/* Dependencies first. The stack is explicit, because the host's may be small. */
static struct list load_order(struct arena *arena, struct object *root, struct list early)
{
    struct list order = {0};
    struct list stack = {0};
    struct list entered = {0};
    list_add(arena, &stack, root);
    list_add(arena, &entered, root);
    while (stack.count) {
        const struct object *top = stack.items[stack.count - 1];
        struct object *next = NULL;
        LIST_EACH (const struct need, need, top->needs)
            if (!next && need->object && !list_has(entered, need->object))
                next = need->object;
        if (next) {
            list_add(arena, &stack, next);
            list_add(arena, &entered, next);
        } else if (stack.count-- > 1 && list_has(early, top)) {
            list_add(arena, &order, top->path);
        }
    }
    return order;
}

struct list order_preloads(struct resolver *resolver, struct object *root, struct list lookups)
{
    struct process *process = resolver->process;
    struct schedule schedule = {.process = process};
    LIST_EACH (const struct lookup, lookup, lookups) {
        const struct elf_file *file = lookup_replacement(resolver, lookup);
        struct object *object =
            file && lookup->request.needed ? process_find_file(process, file) : NULL;
        if (object && !list_has(schedule.early, object))
            list_add(process->arena, &schedule.early, object);
    }
    if (!schedule.early.count)
        return schedule.early;
    LIST_EACH (const struct object, object, schedule.early)
        mark_stranded(&schedule, object, NULL);
    return load_order(process->arena, root, schedule.early);
}
