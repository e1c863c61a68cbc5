#include "policy/kernel.h"

#include "cuda/driver.h"

/* A libcuda newer than the module may be NVIDIA's forward compatibility; NVML has no such thing. */
static const struct reason *module_fault(struct resolver *resolver, struct library *library)
{
    struct arena *arena = resolver->arena;
    struct release module = driver_module_release(arena);
    const struct release *has = library_version(library);
    int order = module.count ? release_compare(has, &module, 3) : 0;
    if (order == 0)
        return NULL;
    if (order < 0 || !catalogue_is(&library->name, ROW_LEAD))
        return REASON(arena, REASON_KERNEL_MODULE, .has = *has, .wanted = module);
    const char *card = driver_consumer_card(resolver->process->machine);
    if (!card && driver_serves_module(arena, library->file, has, &module))
        return NULL;
    return REASON(arena, REASON_NOT_COMPATIBLE, .has = *has, .wanted = module, .other = card);
}

/* A container gets WSL's files at other paths. */
static bool is_foreign_to_wsl(struct resolver *resolver, const struct library *library)
{
    const char *own = str_printf(resolver->arena, DRIVER_WSL_DIR "/%s.so.1", library->name.stem);
    return !path_is_under(library->real, "/usr/lib/wsl") && driver_is_wsl() &&
           elf_builds_differ(resolver->arena, library->file,
                             machine_file(resolver->process->machine, own));
}

const struct reason *kernel_too_old(struct resolver *resolver, struct library *library,
                                    struct majors majors)
{
    const char *needed = driver_for_major(majors.first);
    struct release least = release_parse(needed ? needed : "", NULL);
    if (!catalogue_is(&library->name, ROW_LEAD) || catalogue_only_major(majors.bits) == 0 ||
        release_compare(library_version(library), &least, 3) >= 0)
        return NULL;
    return REASON(resolver->arena, REASON_DRIVER_TOO_OLD, .has = *library_version(library),
                  .wanted = least, .major = majors.first, .other = majors.witness);
}

const struct reason *kernel_fault(struct resolver *resolver, const struct request *request,
                                  struct library *library)
{
    if (is_foreign_to_wsl(resolver, library))
        return REASON(resolver->arena, REASON_NOT_WSLS);
    const struct reason *fault = module_fault(resolver, library);
    if (fault || !driver_module_release(resolver->arena).count)
        return fault;
    struct list objects = resolver->process->objects;
    struct majors majors = majors_of(resolver, objects, 0, objects.count);
    majors_add(&majors, library_linked_majors(&request->requester->links),
               request->requester->path);
    return kernel_too_old(resolver, library, majors.bits ? majors : request->expected);
}
