#include "lock/forecast.h"

#include "lock/digest.h"

static const struct environment *environment_for(struct arena *arena, const struct environment *now,
                                                 const struct lock_section *section,
                                                 const char *tree)
{
    if (!section->library_path)
        return now;
    struct list dirs = {0};
    LIST_EACH_OF (const char, dir, str_split(arena, section->library_path, ":")) {
        const char *close =
            str_after(dir, "${") && !process_after_token(dir, "ORIGIN") ? strchr(dir, '}') : NULL;
        const char *value =
            close ? environment_get(now->entries,
                                    str_slice(arena, dir + 2, (size_t)(close - dir - 2)))
                  : NULL;
        if (str_equal(dir, FORECAST_INHERITED) || str_equal(dir, FORECAST_PERHAPS_INHERITED))
            dir = now->variables.value[VARIABLE_LD_LIBRARY_PATH];
        else
            dir = close ? str_printf(arena, "%s%s", value ? value : "", close + 1)
                        : lock_path(arena, tree, dir);
        if (dir)
            list_add(arena, &dirs, dir);
    }
    return environment_new(arena,
                           environment_with(arena, now->entries, "LD_LIBRARY_PATH",
                                            str_join(arena, dirs, ":", SIZE_MAX)),
                           now->library);
}

/* NULL if the file is no library now. */
static struct object *object_at(struct forecast *forecast, const char *path)
{
    struct process *process = forecast->launch->resolver.process;
    if (str_equal(path, forecast->section->program))
        return process->program;
    path = lock_path(process->arena, forecast->tree, path);
    struct object *object = table_get(&forecast->objects, path);
    if (!object && elf_is_library(machine_file(process->machine, path))) {
        object = process_add(process, machine_file(process->machine, path), NULL);
        object->resident = true;
        table_put(process->arena, &forecast->objects, path, object);
    }
    return object;
}

static bool descends_from(const struct object *object, const struct object *ancestor)
{
    while (object && object != ancestor)
        object = object->parent;
    return object;
}

struct forecast *forecast_new(struct arena *arena, const struct environment *environment,
                              const struct lock_section *section, const char *tree)
{
    struct forecast *forecast = ARENA_NEW(arena, struct forecast);
    struct launcher *launcher =
        launcher_new(arena, environment_for(arena, environment, section, tree));
    launcher->machine.tidies = true;
    *forecast = (struct forecast){
        section, tree,
        .launch = launch_new(launcher, lock_path(arena, tree, section->program), NULL)};
    list_extend(arena, &forecast->given, forecast->launch->resolver.process->objects);
    LIST_EACH (const struct lock_entry, entry, section->entries) {
        struct object *object = entry->file ? object_at(forecast, entry->file) : NULL;
        struct object *requester = object_at(forecast, entry->requester);
        list_add(arena, &forecast->locked, object);
        if (object && entry->needed && !object->parent && !descends_from(requester, object))
            object->parent = requester;
    }
    return forecast;
}

/* The order of the loads is not known. The process is given what led to the lookup, and what comes
 * with no repair: one repair could otherwise vouch for another that it rests on itself. */
static void arrange(struct forecast *forecast, size_t index, struct object *requester)
{
    struct process *process = forecast->launch->resolver.process;
    struct list entries = forecast->section->entries;
    const struct lock_entry *wanted = entries.items[index];
    const struct object *own = forecast->locked.items[index];
    process->objects.count = 0;
    list_extend(process->arena, &process->objects, forecast->given);
    for (size_t i = 0; i < entries.count; i++) {
        const struct lock_entry *entry = entries.items[i];
        const struct object *object = forecast->locked.items[i];
        if (object && object != own && entry->source <= LOCK_PATH &&
            catalogue_knows(wanted->name) && !process_answers_to(object, wanted->name) &&
            !descends_from(object, own))
            list_add(process->arena, &process->objects, object);
    }
    for (struct object *at = requester; at; at = at->parent)
        if (at != own && !list_has(process->objects, at))
            list_add(process->arena, &process->objects, at);
}

const struct decision *forecast_entry(struct forecast *forecast, size_t index)
{
    struct resolver *resolver = &forecast->launch->resolver;
    const struct lock_entry *entry = forecast->section->entries.items[index];
    struct object *requester = object_at(forecast, entry->requester);
    if (!requester)
        return NULL;
    const char *name = lock_path(resolver->arena, forecast->tree, entry->name);
    arrange(forecast, index, requester);
    struct request request = request_new(resolver, requester, name, entry->needed);
    struct found found = search_find(resolver->process, requester, name);
    return &lookup_decide(resolver, &request, &found)->decision;
}

bool forecast_agrees(const struct forecast *forecast, const struct lock_entry *entry,
                     const struct decision *decision)
{
    struct machine *machine = forecast->launch->resolver.process->machine;
    const char *path = decision ? decision_file(decision).path : NULL;
    if (!entry->file)
        return decision && !path;
    const char *locked = lock_path(machine->arena, forecast->tree, entry->file);
    struct elf_file *file = path ? machine_file(machine, path) : NULL;
    if (elf_same_file(file, machine_file(machine, locked)))
        return true;
    /* A copy of a runfiles tree has a file for each of the links that led to one. */
    return file && strstr(locked, ".runfiles/") && strstr(path, ".runfiles/") &&
           file->id.size == entry->identity.size &&
           digest_whole(machine->arena, file) == entry->identity.whole;
}

struct list forecast_new_needs(const struct forecast *forecast)
{
    struct process *process = forecast->launch->resolver.process;
    struct table known = {0};
    struct list names = {0};
    LIST_EACH (const struct lock_entry, entry, forecast->section->entries)
        table_first_time(process->arena, &known, path_base(entry->name));
    LIST_EACH (const struct object, object, forecast->given)
        table_first_time(process->arena, &known, object->links.soname ? object->links.soname : "");
    LIST_EACH (const char, name, process->program->links.needed)
        if (!table_get(&known, path_base(name)))
            list_add(process->arena, &names, name);
    return names;
}
