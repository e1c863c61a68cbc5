#include "doctor/facts/changes.h"

static bool is_to(struct arena *arena, const struct file_change *change, const char *path)
{
    if (change->edit != EDIT_LINK && change->edit != EDIT_REMOVE)
        return file_is_same(change->path, path);
    return str_equal(path_base(change->path), path_base(path)) &&
           file_is_same(path_dir(arena, change->path), path_dir(arena, path));
}

const struct file_change *changes_to_file(const struct changes *changes, const char *path,
                                          enum edit edit, const char *old)
{
    LIST_EACH_OF (const struct file_change, change, changes ? changes->files : (struct list){0})
        if (change->edit == edit && (!old || str_equal(change->old, old)) &&
            is_to(changes->arena, change, path))
            return change;
    return NULL;
}

const struct package_change *changes_to_package(const struct changes *changes, const char *place,
                                                const char *name)
{
    LIST_EACH_OF (const struct package_change, change,
                  changes ? changes->packages : (struct list){0})
        if (str_equal(change->place, place) && str_equal(change->name, name))
            return change;
    return NULL;
}

static void apply(struct arena *arena, const struct file_change *change, struct elf_file *file)
{
    const char *path = file->path;
    struct list needed = list_of(arena, change->value);
    switch (change->edit) {
    case EDIT_RUNPATH:
    case EDIT_RPATH:
        file->links.runpath = change->edit == EDIT_RUNPATH ? change->value : NULL;
        file->links.rpath = change->edit == EDIT_RPATH ? change->value : NULL;
        break;
    case EDIT_LINK:
        *file = *elf_read(arena, *change->value == '/'
                                     ? change->value
                                     : path_join(arena, path_dir(arena, path), change->value));
        file->path = path;
        break;
    case EDIT_REMOVE:
        *file = *elf_read(arena, "");
        file->path = path;
        break;
    case EDIT_STACK:
        file->executable_stack = false;
        break;
    case EDIT_NEEDED:
        LIST_EACH (const char, name, file->links.needed)
            list_add_unique(arena, &needed, name);
        file->links.needed = needed;
        break;
    case EDIT_SCRIPT:
        break;
    }
}

static void amend(const void *context, struct elf_file *file)
{
    const struct changes *changes = context;
    LIST_EACH (const struct file_change, change, changes->files)
        if (is_to(changes->arena, change, file->path))
            apply(changes->arena, change, file);
}

void changes_attach(const struct changes *changes, struct machine *machine)
{
    machine->amend = amend;
    machine->amendments = changes;
    machine->files = (struct table){0};
}
