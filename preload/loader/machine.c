#include "loader/machine.h"

#include "base/file.h"
#include "base/sys.h"
#include "loader/hwcaps.h"
#include "loader/ldcache.h"

#define CACHE_NAME "/ld.so.cache"

enum {
    MAX_CACHE_SIZE = 64 * 1024 * 1024,
    MAX_LOADER_SIZE = 16 * 1024 * 1024
};

#if defined(__x86_64__)
#define USUAL_LOADER "/lib64/ld-linux-x86-64.so.2"
#else
#define USUAL_LOADER "/lib/ld-linux-aarch64.so.1"
#endif

struct machine machine_here(struct arena *arena, const char *loader)
{
    return (struct machine){.arena = arena,
                            .listings.arena = arena,
                            .loader = loader ? loader : USUAL_LOADER,
                            .glibc_minor = sys_glibc_minor()};
}

struct elf_file *machine_file(struct machine *machine, const char *path)
{
    struct elf_file *file = table_get(&machine->files, path);
    if (!file) {
        const char *spelled = machine->tidies ? path_tidy(machine->arena, path) : path;
        file = (machine->peeks ? elf_peek : elf_read)(machine->arena, spelled);
        table_put(machine->arena, &machine->files, path, file);
    }
    return file;
}

static bool has_hwcaps_dirs(struct machine *machine, const char *entry)
{
    struct list parts = str_split(machine->arena, hwcaps_first_parts(machine->glibc_minor), " ");
    LIST_EACH (const char, part, parts)
        if (path_is_dir(path_join(machine->arena, entry, part)))
            return true;
    return false;
}

struct list machine_dirs_for(struct machine *machine, const char *entry)
{
    struct arena *arena = machine->arena;
    struct list *dirs = table_get(&machine->subdirs, entry);
    if (dirs)
        return *dirs;
    dirs = ARENA_NEW(arena, struct list);
    table_put(arena, &machine->subdirs, entry, dirs);
    uint64_t hash = str_hash(0, entry);
    uint64_t *slot = machine->flat_dirs && *entry == '/'
                         ? &machine->flat_dirs[(hash >> 32) % MACHINE_FLAT_DIRS]
                         : NULL;
    bool flat = slot && *slot == hash;
    if (!flat && *entry && !path_is_dir(entry))
        return *dirs;
    if (flat || !has_hwcaps_dirs(machine, entry)) {
        if (slot)
            *slot = hash;
    } else {
        struct list subdirs = str_split(arena, machine->extra_levels, ":");
        for (size_t i = 0; i < subdirs.count; i++)
            subdirs.items[i] = path_join(arena, "glibc-hwcaps", subdirs.items[i]);
        list_extend(arena, &subdirs, hwcaps_subdirs(arena, machine->glibc_minor));
        LIST_EACH (const char, subdir, subdirs)
            if (path_is_dir(path_join(arena, entry, subdir)))
                list_add(arena, dirs, path_join(arena, entry, subdir));
    }
    list_add(arena, dirs, entry);
    return *dirs;
}

struct list machine_dirs_for_name(struct machine *machine, const char *entry, const char *name,
                                  size_t length)
{
    enum dirindex_answer answer = length < DIRINDEX_MIN_PATH
                                      ? DIRINDEX_UNKNOWN
                                      : dirindex_ask(machine->arena, &machine->index, entry, name,
                                                     hwcaps_first_parts(machine->glibc_minor));
    if (answer == DIRINDEX_UNKNOWN)
        return machine_dirs_for(machine, entry);
    return list_of(machine->arena, answer == DIRINDEX_LIKELY ? entry : NULL);
}

/* Nix and Guix build their loaders to read a cache of their own. */
static const char *cache_path(struct machine *machine)
{
    struct memo *memo = machine->listings.memo;
    const struct memo_entry *kept = memo ? memo_get(memo, CACHE_NAME) : NULL;
    if (kept)
        return str_copy(machine->arena, kept->paths.items[0]);
    const char *path = "/etc" CACHE_NAME;
    struct file_data data = file_read(machine->arena, machine->loader, MAX_LOADER_SIZE);
    const char *at =
        data.bytes ? memmem(data.bytes, data.size, CACHE_NAME, sizeof CACHE_NAME) : NULL;
    while (at && at > data.bytes && at[-1] > ' ' && at[-1] <= '~')
        at--;
    if (at && *at == '/' && !str_equal(at, CACHE_NAME))
        path = at;
    if (memo)
        memo_put(memo, CACHE_NAME, &(struct memo_entry){.paths = list_of(machine->arena, path)});
    return path;
}

struct list machine_cache(struct machine *machine)
{
    if (!machine->cache_read && !machine->no_cache) {
        struct file_data data = file_read(machine->arena, cache_path(machine), MAX_CACHE_SIZE);
        if (data.bytes)
            machine->cache = ldcache_parse(machine->arena, data.bytes, data.size);
    }
    machine->cache_read = true;
    return machine->cache;
}

/* Lower is better; SIZE_MAX if the entry is for another CPU. */
static size_t entry_rank(struct machine *machine, const struct ldcache_entry *entry)
{
    const size_t unranked = SIZE_MAX - 1;
    if (!entry->level && !entry->legacy)
        return unranked;
    struct list subdirs = hwcaps_subdirs(machine->arena, machine->glibc_minor);
    const char *dir = path_dir(machine->arena, entry->path);
    for (size_t i = 0; i < subdirs.count; i++) {
        if (entry->level && str_equal(path_base(subdirs.items[i]), entry->level))
            return i;
        if (entry->legacy && str_equal(path_base(subdirs.items[i]), path_base(dir)))
            return unranked;
    }
    return SIZE_MAX;
}

const char *machine_cached_path(struct machine *machine, const char *name)
{
    const char *path = table_get(&machine->cached, name);
    if (!path) {
        struct list entries = machine_cache(machine);
        size_t best = SIZE_MAX;
        path = "";
        LIST_EACH (const struct ldcache_entry, entry, entries) {
            size_t rank = str_equal(entry->name, name) ? entry_rank(machine, entry) : SIZE_MAX;
            if (rank < best) {
                best = rank;
                path = entry->path;
            }
        }
        table_put(machine->arena, &machine->cached, name, path);
    }
    return *path ? path : NULL;
}

static bool is_builtin_dir(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > '~')
            return false;
    return str_glob("/*/", text) && strstr(text, "/lib");
}

/* Distributions choose these when they build ld.so, which holds them as a run of strings that
 * start and end with a slash. */
struct list machine_default_dirs(struct machine *machine)
{
    struct arena *arena = machine->arena;
    if (machine->default_dirs.count)
        return machine->default_dirs;
    struct file_data data = file_read(arena, machine->loader, MAX_LOADER_SIZE);
    const char *end = data.bytes ? data.bytes + data.size : NULL;
    for (const char *at = data.bytes; at && at < end && !machine->default_dirs.count; at++) {
        at = memchr(at, '/', (size_t)(end - at));
        if (!at)
            break;
        for (const char *dir = at; dir < end && is_builtin_dir(dir); dir += strlen(dir) + 1)
            list_add(arena, &machine->default_dirs, str_slice(arena, dir, strlen(dir) - 1));
    }
    if (!machine->default_dirs.count)
        machine->default_dirs = str_split(arena, "/lib64:/usr/lib64", ":");
    return machine->default_dirs;
}

const char *machine_lib(struct machine *machine)
{
    const char *name = path_base(machine_default_dirs(machine).items[0]);
    return strstr(name, "-linux-") ? path_join(machine->arena, "lib", name) : name;
}
