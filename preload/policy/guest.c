#include "policy/guest.h"

#include "policy/fault.h"

static struct found without_guests(struct process *process, const struct request *request)
{
    LIST_EACH (struct object, object, process->objects)
        if (!object->guest && process_answers_to(object, request->name))
            return (struct found){.entry.via = VIA_LOADED, .loaded = object};
    struct found found = search_disk(process, request->requester, request->name);
    search_confirm(process, request->requester, request->name, &found);
    return found;
}

bool guest_make_way(struct resolver *resolver, struct request *request, struct found *found)
{
    struct process *process = resolver->process;
    if (!found->loaded || !found->loaded->guest || request->requester->guest ||
        strchr(request->name, '/'))
        return false;
    struct found own = without_guests(process, request);
    struct request alone = *request;
    alone.without_guests = true;
    const struct elf_file *file = own.loaded ? process_file(process, own.loaded) : own.file;
    if (!file || !elf_builds_differ(resolver->arena, file, process_file(process, found->loaded)) ||
        fault_of_choice(resolver, &alone, &own))
        return false;
    *request = alone;
    *found = own;
    found->forced = true;
    return true;
}

const struct object *guest_rival(struct resolver *resolver, const struct request *request,
                                 const struct found *found)
{
    LIST_EACH (const struct object, object, resolver->process->objects) {
        const struct library *library =
            object->global ? library_of(resolver->inventory, object) : NULL;
        if (library && object != found->loaded && search_path_of(found) &&
            str_equal(library->name.stem, request->wanted.stem))
            return object;
    }
    return NULL;
}
