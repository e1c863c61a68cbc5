#include "policy/candidate.h"

#include "policy/fault.h"
#include "policy/runfiles_scope.h"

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
