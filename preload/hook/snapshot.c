#include "hook/snapshot.h"

#include "base/file.h"
#include "base/sys.h"

enum {
    MAX_PROC_FILE = 16 * 1024 * 1024
};

/* How glibc's struct link_map has gone on, past its public part, since release 2.4. `real` points
 * back at the map itself, which checks the layout. */
struct private_map {
    struct link_map public;
    const struct link_map *real;
    Lmid_t space;
    const struct known_name {
        const char *name;
        const struct known_name *next;
    } * names;
};

/* What is read once. The loader's lock guards it. */
static struct {
    bool busy, known;
    struct arena arena;
    struct memo memo;
    struct rules rules;
    const char *program;
    struct list invoked_as;
    struct variables variables;
    bool no_cache;
    uint64_t flat_dirs[MACHINE_FLAT_DIRS];
} kept;

Lmid_t snapshot_namespace_of(const struct link_map *map)
{
    const struct private_map *private = (const void *)map;
    return map && private->real == map ? private->space : LM_ID_BASE;
}

/* "ld.so [OPTION...] PROGRAM": the loader has taken its options out of the arguments. */
static void read_loader_options(struct arena *arena)
{
    struct file_data data = file_read(arena, "/proc/self/cmdline", MAX_PROC_FILE);
    if (!data.bytes)
        return;
    const char *end = data.bytes + data.size;
    for (const char *at = data.bytes; (at += strlen(at) + 1) < end;) {
        if (!str_after(at, "--")) {
            kept.program = path_absolute(arena, at);
            return;
        }
        bool is_path = str_equal(at, "--library-path");
        if (str_equal(at, "--inhibit-cache"))
            kept.no_cache = true;
        else if ((at += strlen(at) + 1) < end && is_path)
            kept.variables.value[VARIABLE_LD_LIBRARY_PATH] = at;
    }
}

static const char *read_program_link(struct arena *arena)
{
    char *path = arena_scratch(arena, PATH_MAX);
    long length = sys_readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (length <= 0)
        return NULL;
    path[length] = '\0';
    if (str_ends(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}

static void learn(void *context)
{
    const struct start *start = context;
    struct arena *arena = &kept.arena;
    const char *executed = start->through_loader ? NULL : start->executed;
    kept.variables = start->variables;
    if (start->through_loader)
        read_loader_options(arena);
    else
        kept.program = read_program_link(arena);
    if (!kept.program && executed)
        kept.program = path_real(arena, executed);
    kept.program = kept.program ? kept.program : "";
    kept.invoked_as = process_invocations(arena, kept.program, executed, start->arguments);
    const struct link_map *own = real_own_map();
    kept.rules = rules_load(arena, &kept.variables, own ? own->l_name : NULL);
    kept.known = true;
}

struct mapping {
    struct arena *arena;
    uintptr_t address;
    const char *path;
};

static uintptr_t read_hex(const char **text)
{
    uintptr_t value = 0;
    for (; str_is_word(**text); ++*text)
        value = value * 16 + (uintptr_t)(str_is_digit(**text) ? **text - '0' : **text - 'a' + 10);
    return value;
}

static void match_mapping(void *context, char *line, size_t length)
{
    struct mapping *mapping = context;
    const char *at = line;
    uintptr_t first = read_hex(&at);
    at += *at == '-';
    (void)length;
    if (mapping->address >= first && mapping->address < read_hex(&at) && strchr(at, '/'))
        mapping->path = str_copy(mapping->arena, strchr(at, '/'));
}

/* A relative name held in the directory that the host was in at the time. */
static const char *absolute_path(struct arena *arena, const struct link_map *map)
{
    if (*map->l_name == '/' || map->l_name[0] == '\0' || str_after(map->l_name, "linux-"))
        return map->l_name;
    struct mapping mapping = {arena, (uintptr_t)map->l_ld, NULL};
    const char *guess = path_absolute(arena, map->l_name);
    file_each_line(arena, "/proc/self/maps", MAX_PROC_FILE, match_mapping, &mapping);
    if (guess && (!mapping.path || str_equal(path_real(arena, guess), mapping.path)))
        return guess;
    return mapping.path ? mapping.path : map->l_name;
}

static void read_links(struct arena *arena, const struct link_map *map, struct elf_links *links)
{
    const char *strings = real_table(map, DT_STRTAB);
    for (const Elf64_Dyn *entry = map->l_ld; strings && entry->d_tag != DT_NULL; entry++) {
        int64_t tag = entry->d_tag;
        if (tag == DT_FLAGS_1)
            links->flags_1 = entry->d_un.d_val;
        else if (tag == DT_NEEDED || tag == DT_SONAME || tag == DT_RPATH || tag == DT_RUNPATH)
            elf_links_add(arena, links, tag, strings + entry->d_un.d_val);
    }
}

static struct object *describe_object(struct arena *arena, const struct link_map *map)
{
    const struct private_map *private = (const void *)map;
    struct object *object = ARENA_NEW(arena, struct object);
    object->resident = true;
    object->path = map->l_prev ? absolute_path(arena, map) : kept.program;
    read_links(arena, map, &object->links);
    if (private->real != map)
        list_add(arena, &object->names, path_base(map->l_name));
    for (const struct known_name *known = private->real == map ? private->names : NULL; known;
         known = known->next)
        if (*known->name)
            list_add(arena, &object->names, known->name);
    return object;
}

static void describe_objects(struct snapshot *snapshot, const struct link_map *caller)
{
    struct process *process = snapshot->resolver.process;
    const struct r_debug *debug = real_debug();
    for (const struct link_map *map = debug->r_map; map; map = map->l_next) {
        struct object *object = describe_object(process->arena, map);
        list_add(process->arena, &process->objects, object);
        if (!map->l_prev)
            process->program = object;
        if (map == caller || !map->l_prev)
            snapshot->caller = object;
        if (map->l_addr == debug->r_ldbase && *object->path == '/')
            process->machine->loader = object->path;
    }
}

struct snapshot *snapshot_take(struct arena *arena, const struct start *start,
                               const struct link_map *caller, bool fresh_namespace)
{
    if (real_debug()->r_state != RT_CONSISTENT)
        return NULL;
    /* Only the child of a fork finds this busy, and what it finds may be half written. */
    if (kept.busy)
        memset(&kept, 0, sizeof kept);
    kept.busy = true;
    if (!kept.known && !arena_guard(&kept.arena, learn, (void *)start)) {
        arena_release(&kept.arena);
        memset(&kept, 0, sizeof kept);
        return NULL;
    }
    memo_trim(&kept.memo);

    struct snapshot *snapshot = ARENA_NEW(arena, struct snapshot);
    struct machine *machine = ARENA_NEW(arena, struct machine);
    struct process *process = ARENA_NEW(arena, struct process);
    *machine = machine_here(arena, NULL);
    machine->no_cache = kept.no_cache;
    machine->flat_dirs = kept.flat_dirs;
    machine->listings.memo = &kept.memo;
    snapshot->inventory.machine = machine;
    *process = (struct process){.arena = arena,
                                .machine = machine,
                                .variables = &kept.variables,
                                .invoked_as = kept.invoked_as};
    snapshot->resolver = (struct resolver){.arena = arena,
                                           .process = process,
                                           .inventory = &snapshot->inventory,
                                           .rules = &kept.rules,
                                           .memo = &kept.memo,
                                           .notices = &snapshot->notices,
                                           .with_releases = start->settings.level >= LOG_CUDA ||
                                                            start->settings.json};
    describe_objects(snapshot, caller);
    if (fresh_namespace) {
        for (struct object *at = snapshot->caller; at;)
            at = process_parent(process, at);
        process->objects = (struct list){0};
    }
    return snapshot;
}

void snapshot_done(void)
{
    kept.busy = false;
}

const char *snapshot_path_of(const struct start *start, const void *map)
{
    const struct r_debug *debug = real_debug();
    if (map == debug->r_map)
        return kept.known ? kept.program : start->executed;
    for (const struct link_map *at = debug->r_map; at && debug->r_state == RT_CONSISTENT;
         at = at->l_next)
        if (at == map)
            return at->l_name;
    return NULL;
}
