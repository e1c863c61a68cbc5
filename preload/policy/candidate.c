#include "policy/candidate.h"

#include "base/path.h"

const char *fit_any_library(struct resolver *resolver, const struct request *request,
                            const struct elf_file *file)
{
    struct arena *arena = resolver->arena;
    if (!elf_is_library(file))
        return elf_problem(file);
    if (path_is_planted(arena, file->path,
                        process_file(resolver->process, request->requester)->owner))
        return "another user put it in a directory that anyone can write to";
    /* A library that is loaded beforehand meets a DT_NEEDED entry only by its SONAME. */
    if (request->needed && !str_equal(file->links.soname, request->name))
        return str_printf(arena, "its SONAME is %s, so it cannot stand in for the dependency %s",
                          file->links.soname ? file->links.soname : "unset", request->name);
    return NULL;
}

static bool starts_with(const struct release *whole, const struct release *start)
{
    return whole->count >= start->count && release_compare(whole, start, RELEASE_PARTS) == 0;
}

static const char *version_mismatch(struct resolver *resolver, const struct request *request,
                                    struct copy *copy)
{
    const struct release *wanted = &request->wanted.version;
    const struct release *declared = &copy->name.version;
    bool same_name = str_equal(path_base(copy->file->path), path_base(request->name));
    if (request->wanted.hashed && !same_name)
        return "it is not the vendored copy that is asked for";
    if (catalogue_is(&copy->name, ROW_BUILTINS) && wanted->count <= 2) {
        bool told = judge_wanted_builtins(resolver, request).count && declared->count >= 2;
        return told || same_name ? NULL : "nothing shows that it is of the right release";
    }
    if (starts_with(declared, wanted))
        return NULL;
    /* The request spells out more than the SONAME does; then the file's name must do so too. */
    struct release named = catalogue_name(copy->real).version;
    bool comparable = release_compare(declared, wanted, 1) == 0 || declared->part[0] <= 4;
    if (comparable && (starts_with(&named, wanted) || same_name) &&
        (wanted->count > 1 || !declared->count))
        return NULL;
    return str_printf(resolver->arena, "it is version %s, not %s",
                      declared->count ? declared->text : "unknown", wanted->text);
}

static uint32_t definite(uint32_t majors)
{
    return catalogue_only_major(majors) ? majors : 0;
}

static const char *major_conflict(struct resolver *resolver, const struct request *request,
                                  const struct copy *copy)
{
    uint32_t majors = copy_majors(resolver, copy);
    uint32_t own = definite(copy_link_majors(&request->requester->links));
    uint32_t present = 0;
    const struct object *witness = NULL;
    if (majors == CUDA_ANY_MAJOR || catalogue_is(&copy->name, ROW_BUILTINS))
        return NULL;
    LIST_EACH (const struct object, object, resolver->process->objects) {
        const struct copy *other = copy_of(resolver, object);
        uint32_t theirs = other ? definite(copy_majors(resolver, other)) : 0;
        witness = present ? witness : object;
        present |= theirs;
    }
    if (present && !(present & majors))
        return str_printf(resolver->arena,
                          "it would be a second CUDA major: the process has CUDA %d, in %s",
                          __builtin_ctz(present), path_base(witness->path));
    /* The name may say which major is wanted; otherwise what the requester links against does. */
    if (own && !(own & majors) && !definite(catalogue_majors(&request->wanted)))
        return str_printf(resolver->arena, "it is not for CUDA %d, as %s is",
                          catalogue_only_major(own), path_base(request->requester->path));
    return NULL;
}

const char *fit_cuda_library(struct resolver *resolver, const struct request *request,
                             struct copy *copy)
{
    if (!elf_is_library(copy->file))
        return elf_problem(copy->file);
    if (!str_equal(copy->name.stem, request->wanted.stem))
        return str_printf(resolver->arena, "it is %s, a different library", copy->name.stem);
    const char *why = version_mismatch(resolver, request, copy);
    why = why ? why : major_conflict(resolver, request, copy);
    why = why ? why : judge(resolver, request, copy).why;
    return why ? why : fit_any_library(resolver, request, copy->file);
}
