#include "hook/execute.h"

#include "hook/snapshot.h"

/* To make a call fail with an error of glibc's own, open something that is not there. */
#define BLOCKED_DIR "/nonexistent/blocked-by-cudaresolve"

enum {
    REPAIRED_SLOTS = 256
};

/* Hashes of the latest paths that were loaded only through us. The loader's lock guards them. */
static uint64_t repaired[REPAIRED_SLOTS];
static size_t repaired_count;

void *execute_open(struct execution *execution, const char *path, int flags)
{
    if (execution->function == REAL_DLOPEN)
        return ((void *(*)(const char *, int))real_function(REAL_DLOPEN))(path, flags);
    void *(*real_dlmopen)(Lmid_t, const char *, int) = real_function(REAL_DLMOPEN);
    void *handle = real_dlmopen(execution->space, path, flags);
    if (handle && execution->space == LM_ID_NEWLM)
        execution->space = snapshot_namespace_of(handle);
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

void execute_prepare(struct execution *execution, struct process *process, const struct plan *plan)
{
    struct arena *arena = process->arena;
    const struct lookup *request = plan->lookups.items[0];
    struct list blocked = plan_operands(arena, plan, STEP_FAIL);
    struct list fragile = {0};
    execution->blocked = blocked.count > 0;
    if (execution->blocked)
        execution->path = path_join(arena, BLOCKED_DIR, path_base(blocked.items[0]));
    if (execution->blocked || !plan->root || !plan->complete)
        return;
    add_if_fragile(arena, &fragile, plan->root);
    LIST_EACH (const struct object, object, process->objects)
        LIST_EACH (const struct need, need, object->needs)
            add_if_fragile(arena, &fragile, need->object);
    if (!plan->steps.count && !fragile.count)
        return;
    execution->path = decision_file(&request->decision).path;
    execution->preloads = plan_operands(arena, plan, STEP_PRELOAD);
    note_repaired(plan->root->path);
    LIST_EACH (const char, path, execution->preloads)
        note_repaired(path);
    size_t room = fragile.count + execution->preloads.count;
    execution->held = (struct list){arena_scratch(arena, room * sizeof(void *)), 0, room};
    LIST_EACH (const char, path, fragile) {
        void *handle = execute_open(execution, path, RTLD_LAZY | RTLD_NOLOAD);
        if (handle)
            execution->held.items[execution->held.count++] = handle;
    }
}

void *execute_plan(struct execution *execution)
{
    /* Lazily, as a dependency may count on symbols of the library that is yet to come. */
    int flags = RTLD_LAZY | (execution->flags & RTLD_DEEPBIND);
    LIST_EACH (const char, path, execution->preloads) {
        void *handle = execute_open(execution, path, flags);
        if (!handle)
            return NULL;
        execution->held.items[execution->held.count++] = handle;
    }
    return execute_open(execution, execution->path, execution->flags);
}

void execute_release(struct execution *execution)
{
    while (execution->held.count)
        ((int (*)(void *))real_function(REAL_DLCLOSE))(
            execution->held.items[--execution->held.count]);
}
