#include "hook/execute.h"

#include "hook/snapshot.h"

enum {
    REPAIRED_SLOTS = 256
};

/* Hashes of the latest paths that were loaded only through us. The loader's lock guards them. */
static uint64_t repaired[REPAIRED_SLOTS];
static size_t repaired_count;

void *carry_open(struct carrier *carrier, const char *path, int flags)
{
    if (carrier->function == REAL_DLOPEN)
        return ((void *(*)(const char *, int))real_function(REAL_DLOPEN))(path, flags);
    void *(*real_dlmopen)(Lmid_t, const char *, int) = real_function(REAL_DLMOPEN);
    void *handle = real_dlmopen(carrier->space, path, flags);
    if (handle && carrier->space == LM_ID_NEWLM)
        carrier->space = live_namespace_of(handle);
    return handle;
}

static bool was_repaired(const char *path)
{
    uint64_t hash = repaired_count ? str_hash(0, path) : 0;
    for (size_t i = 0; i < repaired_count && i < REPAIRED_SLOTS; i++)
        if (repaired[i] == hash)
            return true;
    return false;
}

static void note_repaired(const char *path)
{
    if (!was_repaired(path))
        repaired[repaired_count++ % REPAIRED_SLOTS] = str_hash(0, path);
}

static void add_if_fragile(struct arena *arena, struct list *paths, const struct object *object)
{
    if (object && object->resident && was_repaired(object->path))
        list_add_unique(arena, paths, object->path);
}

void carry_prepare(struct carrier *carrier, struct process *process, struct plan *plan)
{
    struct arena *arena = process->arena;
    const struct step *request = plan->steps.items[0];
    struct list fragile = {0};
    if (plan->blocked || !plan->root)
        return;
    add_if_fragile(arena, &fragile, plan->root);
    LIST_EACH (const struct object, object, process->objects)
        LIST_EACH (const struct need, need, object->needs)
            add_if_fragile(arena, &fragile, need->object);
    if (!plan->path && !fragile.count)
        return;
    plan->path = request->decision.path;
    plan->plain = false;
    note_repaired(plan->root->path);
    LIST_EACH (const char, path, plan->preloads)
        note_repaired(path);
    size_t room = fragile.count + plan->preloads.count;
    carrier->held = (struct list){arena_scratch(arena, room * sizeof(void *)), 0, room};
    LIST_EACH (const char, path, fragile) {
        void *handle = carry_open(carrier, path, RTLD_LAZY | RTLD_NOLOAD);
        if (handle)
            carrier->held.items[carrier->held.count++] = handle;
    }
}

static void take_back(struct arena *arena, const struct plan *plan)
{
    struct buf cause = {.arena = arena};
    const char *error = ((const char *(*)(void))real_function(REAL_DLERROR))();
    buf_printf(&cause, "the repair is given up, as the load failed: %s", error);
    LIST_EACH (struct step, step, plan->steps) {
        if (step->replacement) {
            decision_undo(&step->decision);
            step->decision.certain = true;
            step->decision.reason = cause.failed ? NULL : cause.text;
        }
    }
}

void *carry_out(struct carrier *carrier, struct arena *arena, const struct plan *plan)
{
    /* Lazily, as a dependency may count on symbols of the library that is yet to come. */
    int flags = RTLD_LAZY | (carrier->flags & RTLD_DEEPBIND);
    LIST_EACH (const char, path, plan->preloads) {
        void *handle = carry_open(carrier, path, flags);
        if (!handle) {
            take_back(arena, plan);
            return NULL;
        }
        carrier->held.items[carrier->held.count++] = handle;
    }
    void *handle = carry_open(carrier, plan->path, carrier->flags);
    if (!handle)
        take_back(arena, plan);
    return handle;
}

void carry_release(struct carrier *carrier)
{
    while (carrier->held.count)
        ((int (*)(void *))real_function(REAL_DLCLOSE))(carrier->held.items[--carrier->held.count]);
}
