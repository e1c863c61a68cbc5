#include "policy/fault.h"

#include "cuda/driver.h"
#include "cuda/runtime.h"
#include "loader/ldscript.h"
#include "places/drivers.h"
#include "policy/family.h"
#include "policy/imports.h"
#include "policy/override.h"

/* A libcuda newer than the module may be NVIDIA's forward compatibility; NVML has no such thing. */
static const struct reason *module_fault(struct resolver *resolver, struct library *library)
{
    struct arena *arena = resolver->arena;
    struct release module = driver_module_release(resolver->process->machine);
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
    return !path_is_under(library->real, "/usr/lib/wsl") &&
           driver_is_wsl(resolver->process->machine) &&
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

/* Reading the requester takes time, so it is done only where a forward-compatible driver is
 * installed, and the machine's own is too old for some CUDA major. */
static struct majors static_major(struct resolver *resolver, const struct request *request)
{
    struct majors majors = {0};
    struct list roots = {0};
    struct place_query query = request_query(resolver, request);
    struct release module = driver_module_release(resolver->process->machine);
    struct release newest = release_parse(driver_for_major(DRIVER_NEWEST_MAJOR), NULL);
    if (!request->needed && catalogue_is(&request->wanted, ROW_LEAD) &&
        release_compare(&module, &newest, 1) < 0)
        drivers_compat_roots(&query, &roots);
    int major = roots.count ? runtime_linked_into(resolver->arena, process_file(resolver->process,
                                                                                request->requester))
                                  .part[0]
                            : 0;
    if (major)
        majors_add(&majors, 1U << major, request->requester->path);
    return majors;
}

static const struct reason *kernel_fault(struct resolver *resolver, const struct request *request,
                                         struct library *library)
{
    if (is_foreign_to_wsl(resolver, library))
        return REASON(resolver->arena, REASON_NOT_WSLS);
    const struct reason *fault = module_fault(resolver, library);
    if (fault || !driver_module_release(resolver->process->machine).count)
        return fault;
    struct list objects = resolver->process->objects;
    struct majors majors = majors_of(resolver, objects, 0, objects.count);
    majors_add(&majors, library_linked_majors(&request->requester->links),
               request->requester->path);
    majors = majors.bits ? majors : request->expected;
    return kernel_too_old(resolver, library,
                          majors.bits ? majors : static_major(resolver, request));
}

static const struct reason *private_part_fault(struct resolver *resolver,
                                               const struct request *request,
                                               struct library *library)
{
    struct release wanted = request_private_release(resolver, request);
    const struct release *has = library_version(library);
    if (release_compare(has, &wanted, catalogue_opener_parts(&library->name)) == 0)
        return NULL;
    return REASON(resolver->arena, REASON_OPENER_RELEASE, .has = *has, .wanted = wanted,
                  .other = request->requester->path);
}

const struct reason *fault_of_library(struct resolver *resolver, const struct request *request,
                                      struct library *library)
{
    const struct reason *fault = NULL;
    if (!library->name.row || !request->wanted.row || !elf_is_library(library->file) ||
        library_is_stand_in(library))
        return NULL;
    if (library_is_stub(library))
        return REASON(resolver->arena, REASON_STUB);
    if (catalogue_opener_parts(&library->name))
        fault = private_part_fault(resolver, request, library);
    else if (catalogue_is(&library->name, ROW_KERNEL))
        fault = kernel_fault(resolver, request, library);
    else if (library->name.row->family)
        fault = family_fault(resolver, request, library);
    return fault ? fault : imports_fault(resolver, request, library);
}

const struct reason *fault_of_choice(struct resolver *resolver, const struct request *request,
                                     const struct found *found)
{
    struct arena *arena = resolver->arena;
    if (found->entry.via == VIA_UNKNOWN && !found->file)
        return NULL;
    if (!search_path_of(found))
        return REASON(arena, REASON_NOT_FOUND, .file = found->skipped);
    if (found->file && !elf_is_library(found->file)) {
        bool script = request->wanted.row && found->file->state == ELF_NOT_ELF &&
                      ldscript_read(arena, found->file->path).inputs.count;
        return REASON(arena, script ? REASON_LINKER_SCRIPT : REASON_UNLOADABLE,
                      .file = found->file);
    }
    /* Whoever gives a path has chosen. */
    if (!request->wanted.row || strchr(request->name, '/'))
        return NULL;
    struct library *library = library_at(resolver->inventory, search_path_of(found));
    const struct majors *sole = &resolver->sole;
    if (sole->bits && !found->loaded && !(sole->bits & library_majors(library)))
        return REASON(arena, REASON_SECOND_MAJOR, .major = sole->first, .other = sole->witness);
    return fault_of_library(resolver, request, library);
}

const struct reason *candidate_check_file(struct resolver *resolver, const struct request *request,
                                          const struct elf_file *file)
{
    struct arena *arena = resolver->arena;
    if (!elf_is_library(file))
        return REASON(arena, REASON_UNLOADABLE, .file = file);
    if (path_is_planted(arena, file->path,
                        process_file(resolver->process, request->requester)->owner))
        return REASON(arena, REASON_PLANTED);
    if (resolver->rules->only_runfiles && runfiles_scope_excludes(resolver, request, file))
        return REASON(arena, REASON_OUTSIDE_RUNFILES);
    return NULL;
}

static bool starts_with(const struct release *whole, const struct release *start)
{
    return whole->count >= start->count && release_compare(whole, start, RELEASE_PARTS) == 0;
}

static const struct reason *check_version(struct resolver *resolver, const struct request *request,
                                          const struct library *library)
{
    struct arena *arena = resolver->arena;
    const struct release *wanted = &request->wanted.version;
    const struct release *declared = &library->name.version;
    bool same_name = str_equal(path_base(library->file->path), path_base(request->name));
    int parts = catalogue_opener_parts(&library->name);
    if (request->wanted.hashed && !same_name)
        return REASON(arena, REASON_NOT_VENDORED);
    if (parts && wanted->count <= parts) {
        bool told = request_private_release(resolver, request).count && declared->count >= parts;
        return told || same_name ? NULL : REASON(arena, REASON_RELEASE_UNKNOWN);
    }
    if (starts_with(declared, wanted))
        return NULL;
    /* The request spells out more than the SONAME does; then the file's name must do so too. */
    struct release named = catalogue_name(library->real).version;
    bool comparable = release_compare(declared, wanted, 1) == 0 || declared->part[0] <= 4;
    if (comparable && (starts_with(&named, wanted) || same_name) &&
        (wanted->count > 1 || !declared->count))
        return NULL;
    return REASON(arena, REASON_VERSION, .has = *declared, .wanted = *wanted);
}

static uint32_t definite(uint32_t majors)
{
    return catalogue_only_major(majors) ? majors : 0;
}

static const struct reason *check_major(struct resolver *resolver, const struct request *request,
                                        struct library *library)
{
    if (catalogue_opener_parts(&library->name) || catalogue_is(&library->name, ROW_DRIVER))
        return NULL;
    struct list objects = resolver->process->objects;
    struct majors present = majors_of(resolver, objects, 0, objects.count);
    uint32_t own = definite(library_linked_majors(&request->requester->links));
    present = present.bits ? present : request->expected;
    uint32_t majors = present.bits || own ? library_majors(library) : CUDA_ANY_MAJOR;
    if (present.bits && !(present.bits & majors))
        return REASON(resolver->arena, REASON_SECOND_MAJOR, .major = present.first,
                      .other = present.witness);
    /* The name may say which major is wanted; otherwise what the requester links against does. */
    if (own && !(own & majors) && !definite(catalogue_majors(&request->wanted)))
        return REASON(resolver->arena, REASON_REQUESTER_MAJOR, .major = catalogue_only_major(own),
                      .other = request->requester->path);
    return NULL;
}

const struct reason *candidate_check(struct resolver *resolver, const struct request *request,
                                     struct library *library)
{
    if (!elf_is_library(library->file))
        return REASON(resolver->arena, REASON_UNLOADABLE, .file = library->file);
    if (!str_equal(library->name.stem, request->wanted.stem))
        return REASON(resolver->arena, REASON_OTHER_LIBRARY, .other = library->name.stem);
    const struct reason *reason = check_version(resolver, request, library);
    reason = reason ? reason : check_major(resolver, request, library);
    reason = reason ? reason : fault_of_library(resolver, request, library);
    return reason ? reason : candidate_check_file(resolver, request, library->file);
}
