#include "policy/fault.h"

#include "loader/ldscript.h"
#include "policy/family.h"
#include "policy/imports.h"
#include "policy/kernel.h"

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
    return fault_of_library(resolver, request,
                            library_at(resolver->inventory, search_path_of(found)));
}
