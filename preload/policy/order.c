#include "policy/order.h"

/* The needs that glibc gets to. Each object's `rank` becomes its place in the lookup scope. */
static struct list rank_objects(struct process *process, struct list roots, struct list *firsts)
{
    struct list needs = walk_needs(process, roots);
    struct list met = {0};
    LIST_EACH (struct object, object, process->objects)
        object->rank = SIZE_MAX;
    LIST_EACH (struct object, root, roots)
        root->rank = 0;
    LIST_EACH (struct need, need, needs) {
        if (need_fails(need))
            break;
        list_add(process->arena, &met, need);
        if (need->object && need->object->rank != SIZE_MAX)
            continue;
        list_add(process->arena, firsts, need);
        if (need->object)
            need->object->rank = firsts->count;
    }
    return met;
}

/* A listed object is no longer the child of its user, so it passes on nobody's DT_RPATH. */
static bool loses_its_rpath(struct process *process, const struct need *need, size_t listed)
{
    const struct search_entry *entry = &need->found.entry;
    if (entry->via != VIA_RPATH || entry->owner == process->program)
        return false;
    for (struct object *at = need->user; at && at != entry->owner; at = process_above(process, at))
        if (at->rank && at->rank <= listed)
            return true;
    return false;
}

static bool needs_help(struct process *process, const struct need *need, size_t listed)
{
    return need->object && (need->found.forced || loses_its_rpath(process, need, listed));
}

struct order order_of_load(struct process *process, struct list roots)
{
    struct order order = {0};
    struct table aliases = {0};
    struct list needs = rank_objects(process, roots, &order.listed);
    size_t listed = 0;
    for (size_t before = SIZE_MAX; listed != before;) {
        before = listed;
        LIST_EACH (const struct need, need, needs)
            if (needs_help(process, need, listed) && need->object->rank > listed)
                listed = need->object->rank;
    }
    order.listed.count = listed;
    LIST_EACH (const struct need, need, needs)
        if (needs_help(process, need, listed) &&
            !str_equal(need->object->links.soname, need->name) &&
            table_first_time(process->arena, &aliases, need->name))
            list_add(process->arena, &order.aliased, need);
    return order;
}
