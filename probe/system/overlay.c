#include "system/overlay.h"

#include "base/path.h"
#include "base/str.h"

struct edit {
    struct file_id file;
    struct overlay_entry change;
};

static struct overlay {
    struct arena *arena;  /* NULL while there is none */
    struct table entries; /* struct overlay_entry, by path */
    struct table names;   /* a list for each directory */
    struct list edits;
} overlay;

void overlay_begin(struct arena *arena)
{
    overlay = (struct overlay){.arena = arena};
}

void overlay_end(void)
{
    overlay_begin(NULL);
}

bool overlay_has_paths(void)
{
    return overlay.entries.entries;
}

bool overlay_is_empty(void)
{
    return !overlay_has_paths() && !overlay.edits.count;
}

const struct overlay_entry *overlay_find(const char *path)
{
    return table_get(&overlay.entries, path);
}

enum overlay_kind overlay_kind_at(const char *path)
{
    const struct overlay_entry *entry =
        overlay_has_paths() ? overlay_find(path_with_real_dir(overlay.arena, path)) : NULL;
    return entry ? entry->kind : OVERLAY_NOTHING;
}

struct list overlay_names_in(const char *dir)
{
    const struct list *names = table_get(&overlay.names, dir);
    return names ? *names : (struct list){0};
}

void overlay_put(const char *path, enum overlay_kind kind, const char *text)
{
    struct arena *arena = overlay.arena;
    if (kind >= OVERLAY_RUNPATH) {
        LIST_ADD_COPY(arena, &overlay.edits,
                      (struct edit){elf_read(arena, path)->id, {kind, text}});
        return;
    }
    const char *dir = path_dir(arena, path);
    if (kind != OVERLAY_GONE && !path_exists(dir))
        overlay_put(dir, OVERLAY_DIRECTORY, NULL);
    dir = path_real(arena, dir);
    if (!dir)
        return;
    dir = str_equal(dir, "/") ? "" : dir;
    struct list names = overlay_names_in(dir);
    list_add_unique(arena, &names, path_base(path));
    table_put(arena, &overlay.names, dir, ARENA_COPY(arena, names));
    table_put(arena, &overlay.entries, str_printf(arena, "%s/%s", dir, path_base(path)),
              ARENA_COPY(arena, ((struct overlay_entry){kind, text})));
}

static void apply(struct overlay_entry change, struct elf_file *file)
{
    struct list needed = list_of(overlay.arena, change.text);
    if (change.kind == OVERLAY_STACK) {
        file->executable_stack = false;
    } else if (change.kind == OVERLAY_NEEDED) {
        LIST_EACH (const char, name, file->links.needed)
            list_add_unique(overlay.arena, &needed, name);
        file->links.needed = needed;
    } else {
        file->links.runpath = change.kind == OVERLAY_RUNPATH ? change.text : NULL;
        file->links.rpath = change.kind == OVERLAY_RPATH ? change.text : NULL;
    }
}

void overlay_amend(struct elf_file *file)
{
    const char *real = overlay_has_paths() && file->state == ELF_NOT_ELF
                           ? path_real(overlay.arena, file->path)
                           : NULL;
    if (real && overlay_kind_at(real) == OVERLAY_LIBRARY) {
        file->state = ELF_VALID;
        file->header.e_type = ET_DYN;
        file->dynamic = file->is_placeholder = true;
        file->links.soname = path_base(file->path);
    }
    LIST_EACH (const struct edit, edit, overlay.edits)
        if (file_id_same(edit->file, file->id))
            apply(edit->change, file);
}
