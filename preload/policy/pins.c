#include "policy/pins.h"

#include "base/sys.h"
#include "loader/digest.h"
#include "policy/lock.h"
#include "policy/tree.h"

/* All that the lock says of one name, or of one file that is opened by its path. */
struct pin {
    const struct lock_entry *entry;
    const char *file;       /* NULL if the entries disagree */
    struct list requesters; /* their file names; "" for the program */
};

struct pinning {
    const struct pins *pins;
    struct list *notices;
    struct table verdicts; /* by path: what is wrong with it, or "" */
};

static const char *key_of(struct arena *arena, const char *name)
{
    return strchr(name, '/') ? str_printf(arena, "/%s", path_base(name)) : name;
}

static void add_section(struct arena *arena, struct pins *pins, const struct lock_section *section,
                        const char *tree)
{
    pins->has_program = true;
    LIST_EACH (const struct lock_entry, entry, section->entries) {
        if (lock_leaves_to_node(entry->name, entry->file) ||
            (!entry->file && strchr(entry->name, '/')))
            continue;
        const char *key = key_of(arena, entry->name);
        const char *file = entry->file ? lock_path(arena, tree, entry->file) : NULL;
        struct list *same = table_get(&pins->by_name, key);
        if (!same)
            table_put(arena, &pins->by_name, key, same = ARENA_NEW(arena, struct list));
        struct pin *pin = same->count ? same->items[same->count - 1] : NULL;
        if (!pin || (*key == '/' && !str_equal(pin->file, file))) {
            list_add(arena, same, pin = ARENA_NEW(arena, struct pin));
            *pin = (struct pin){entry, .file = file};
        }
        if (!str_equal(pin->file, file))
            pin->file = NULL;
        list_add(arena, &pin->requesters,
                 str_equal(entry->requester, section->program) ? "" : path_base(entry->requester));
    }
}

/* Two trees may each have a program of one name. The one that is where it was then counts. */
static struct list sections_for(struct arena *arena, const char *path, struct list all,
                                struct tree own)
{
    struct list named = {0};
    struct list in_place = {0};
    LIST_EACH (const struct lock_section, section, all)
        if (str_equal(section->program, own.program))
            list_add(arena, &named, section);
    LIST_EACH (const struct lock_section, section, named)
        if (named.count > 1 && str_equal(lock_tree(arena, path, section), own.dir))
            list_add(arena, &in_place, section);
    return in_place.count ? in_place : named;
}

struct pins pins_load(struct arena *arena, struct process *process)
{
    const char *const *value = process->variables->value;
    const char *path = value[VARIABLE_CUDARESOLVE_LOCK];
    struct pins pins = {.lock = path,
                        .strict = value[VARIABLE_CUDARESOLVE_STRICT] &&
                                  str_equal_any_case(value[VARIABLE_CUDARESOLVE_STRICT], "on")};
    if (!path)
        return pins;
    struct stat status;
    struct lock lock = lock_read(arena, path);
    sys_stat(path, &status);
    pins.error = lock.error;
    pins.owner = status.st_uid;
    struct tree own = lock.error ? (struct tree){0} : tree_of(process);
    LIST_EACH_OF (const struct lock_section, section, sections_for(arena, path, lock.sections, own))
        add_section(arena, &pins, section, own.dir ? own.dir : lock_tree(arena, path, section));
    return pins;
}

static const char *objection(struct process *process, const struct pins *pins,
                             const struct pin *pin)
{
    const struct elf_file *file = digest_sampled(process->machine, pin->file);
    if (file->state == ELF_ABSENT)
        return "it is gone since the lock was made";
    if (!elf_is_library(file) || file->id.size != pin->entry->size ||
        file->sample != pin->entry->sample)
        return "it has changed since the lock was made";
    if (file->owner && file->owner != pins->owner &&
        path_is_planted(process->arena, file->path, pins->owner))
        return "another user put it in a directory that anyone can write to";
    return "";
}

static bool is_as_locked(struct process *process, const struct pin *pin)
{
    struct pinning *pinning = process->pin_state;
    const char *verdict = table_get(&pinning->verdicts, pin->file);
    if (!verdict) {
        verdict = objection(process, pinning->pins, pin);
        table_put(process->arena, &pinning->verdicts, pin->file, verdict);
    }
    if (*verdict)
        notice_add(process->arena, pinning->notices, pin->file, verdict,
                   pinning->pins->strict ? "refused" : "the usual lookup is made");
    return !*verdict;
}

/* A path is the caller's choice. The lock only tells whether its file has changed. */
static bool is_sound_path(struct process *process, struct object *requester, const char *name,
                          struct list pins)
{
    LIST_EACH (const struct pin, pin, pins)
        if (str_equal(name, pin->file) || elf_same_file(digest_sampled(process->machine, pin->file),
                                                        search_disk(process, requester, name).file))
            return is_as_locked(process, pin);
    return true;
}

static bool find_pinned(struct process *process, struct object *requester, const char *name,
                        struct found *found)
{
    const struct pins *pins = ((struct pinning *)process->pin_state)->pins;
    const struct list *same = table_get(&pins->by_name, key_of(process->arena, name));
    if (!same)
        return false;
    if (strchr(name, '/'))
        return found->refused = !is_sound_path(process, requester, name, *same) && pins->strict;
    const struct pin *pin = same->items[0];
    const char *asker = requester == process->program ? "" : path_base(requester->path);
    if (!pin->file || !list_has_string(pin->requesters, asker))
        return false;
    if (!is_as_locked(process, pin))
        return found->refused = pins->strict;
    struct elf_file *file = machine_file(process->machine, pin->file);
    /* It would take an alias, which is not exact, so glibc is left to it where that gives the same.
     */
    if (pin->entry->needed && !str_equal(file->links.soname, name) &&
        elf_same_file(search_disk(process, requester, name).file, file))
        return false;
    *found = search_result(process, (struct search_entry){.via = VIA_LOCK}, file);
    found->forced = true;
    return true;
}

void pins_attach(const struct pins *pins, struct process *process, struct list *notices)
{
    if (pins->error)
        notice_add(process->arena, notices, pins->lock, pins->error, "the lock is not used");
    if (!pins->has_program)
        return;
    struct pinning *pinning = ARENA_NEW(process->arena, struct pinning);
    *pinning = (struct pinning){pins, .notices = notices};
    process->pin = find_pinned;
    process->pin_state = pinning;
}
