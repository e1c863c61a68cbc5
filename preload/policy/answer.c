#include "policy/answer.h"

struct decided_file answer_file(struct resolver *resolver, const struct request *request,
                                const char *path, const struct elf_file *file)
{
    struct decided_file decided = {.path = path ? str_copy(resolver->arena, path) : NULL};
    if (file)
        decided.id = file->id;
    if (path && resolver->with_releases && request->wanted.row)
        decided.release = library_version_text(library_at(resolver->inventory, decided.path));
    return decided;
}

struct answer answer_redirect(struct resolver *resolver, const struct request *request,
                              enum basis basis, const struct elf_file *file)
{
    return (struct answer){.action = ACTION_REDIRECT,
                           .basis = basis,
                           .file = answer_file(resolver, request, file->path, file)};
}
