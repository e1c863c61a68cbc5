#include "doctor/facts/process_record.h"

static bool is_among(struct machine *machine, const struct elf_file *file, struct list paths)
{
    LIST_EACH (const char, path, paths)
        if (elf_same_file(file, machine_file(machine, path)))
            return true;
    return false;
}

struct resolver *rebuild_process(struct facts *facts, const struct process_record *recorded,
                                 struct list without)
{
    struct resolver *resolver = &launch_new(facts->launcher, recorded->executable, NULL)->resolver;
    struct process *process = resolver->process;
    process->objects.count = 1;
    process->variables = &recorded->variables;
    process->invoked_as = recorded->invoked_as;
    process->python_options = recorded->python_options;
    process->program->resident = true;
    LIST_EACH (const char, path, recorded->objects) {
        const struct elf_file *file = machine_file(process->machine, path);
        if (!elf_is_library(file) || is_among(process->machine, file, without))
            continue;
        struct object *object = process_add(process, file, NULL);
        object->parent_known = false;
        object->resident = true;
    }
    return resolver;
}

static struct object *object_at(struct process *process, const char *path)
{
    const struct elf_file *file = machine_file(process->machine, path);
    struct object *object = !*path ? process->program : process_find_file(process, file);
    if (!object && elf_same_file(file, process_file(process, process->program)))
        return process->program;
    return object ? object : process_add(process, file, NULL);
}

const struct lookup *rebuild_lookup(struct resolver *resolver, const char *caller, const char *name,
                                    bool needed, const char *taken)
{
    struct process *process = resolver->process;
    struct object *requester = object_at(process, caller);
    struct request request = request_new(resolver, requester, name, needed);
    request.in_use = list_of(resolver->arena, taken);
    LIST_EACH (struct object, user, process->objects)
        if (needed && user != requester && list_has_string(user->links.needed, name))
            list_add(resolver->arena, &request.users, user);
    struct found found = search_find(process, requester, name);
    return lookup_decide(resolver, &request, &found);
}
