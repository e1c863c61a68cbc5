#include "lock/owner.h"

#include "lock/digest.h"

static bool is_sampled_as(struct machine *machine, const char *path, struct lock_identity identity)
{
    const struct elf_file *file = digest_sampled(machine, path);
    return file->state == ELF_VALID && file->id.size == identity.size &&
           file->sample == identity.sample;
}

/* Format 1 does not have it, so the program that was locked must tell, if it is still there. */
static struct lock_identity identity_of_program(struct machine *machine, const char *tree,
                                                const struct lock_section *section)
{
    if (section->identity.size)
        return section->identity;
    const struct elf_file *file =
        digest_sampled(machine, lock_path(machine->arena, tree, section->program));
    return (struct lock_identity){file->id.size, .sample = file->sample};
}

/* Many trees have one interpreter, so only their libraries tell a copy from another. */
static bool has_the_libraries(struct machine *machine, const struct lock_section *section,
                              const char *tree, bool is_original_gone)
{
    bool has_any = false;
    LIST_EACH (const struct lock_entry, entry, section->entries) {
        if (!entry->file || *entry->file != '.')
            continue;
        if (!is_sampled_as(machine, lock_path(machine->arena, tree, entry->file), entry->identity))
            return false;
        has_any = true;
    }
    return has_any || is_original_gone;
}

struct ownership owner_find(struct process *process, const char *path, const struct lock *lock,
                            struct tree own)
{
    struct arena *arena = process->arena;
    struct machine *machine = process->machine;
    const char *program = process->program->path;
    struct list named = {0};
    struct ownership found = {0};
    LIST_EACH (const struct lock_section, section, lock->sections)
        if (str_equal(section->program, own.program))
            list_add(arena, &named, section);
    /* Where it was, a program may have been built again. */
    LIST_EACH (const struct lock_section, section, named)
        if (!own.dir || str_equal(lock_tree(arena, path, section), own.dir))
            list_add(arena, &found.sections, section);
    if (found.sections.count)
        return found;
    LIST_EACH (const struct lock_section, section, named) {
        const char *tree = lock_tree(arena, path, section);
        const char *original = lock_path(arena, tree, section->program);
        struct lock_identity identity = identity_of_program(machine, tree, section);
        bool is_telling = identity.size && path_is_under(program, own.dir) &&
                          !str_after(path_base(program), "python");
        if (identity.size && !is_sampled_as(machine, program, identity))
            found.is_namesake |= is_sampled_as(machine, original, identity);
        else if (is_telling || has_the_libraries(machine, section, own.dir, !path_exists(original)))
            list_add(arena, &found.sections, section);
    }
    found.is_namesake &= !found.sections.count;
    return found;
}
