#include "hook/real.h"

#include "base/path.h"
#include "loader/symbols.h"

#include <stdatomic.h>

#define LOCKED_SYMBOL "cudaresolve_locked"

enum {
    VERSION_HIDDEN = 0x8000
};

static const char names[REAL_COUNT][16] = {
    "dlopen",  "dlmopen", "dlsym",   "dlvsym",          "dlerror",
    "dlclose", "dlsym",   "dladdr1", "_dl_find_object",
};

static void *_Atomic functions[REAL_COUNT];
static atomic_bool searched;

const void *real_table(const struct link_map *map, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the base in place, unless the section is read-only. */
        Elf64_Addr address = entry->d_un.d_ptr;
        if (entry->d_tag == tag && address)
            return (const void *)(address < map->l_addr ? address + map->l_addr : address);
    }
    return NULL;
}

/* If the program refers to _r_debug itself, that name is a stale copy; DT_DEBUG has the live one.
 */
const struct r_debug *real_debug(void)
{
    for (const Elf64_Dyn *entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return (const struct r_debug *)entry->d_un.d_ptr;
    return &_r_debug;
}

const struct link_map *real_own_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

struct tables {
    const Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Half *versions;
    const uint32_t *gnu, *sysv;
};

/* Keeps the default version of the name, or failing that any. */
static void consider(const struct tables *tables, uint32_t index, const char *name,
                     const Elf64_Sym **best)
{
    const Elf64_Sym *symbol = &tables->symbols[index];
    if (symbol->st_shndx != SHN_UNDEF && str_equal(tables->strings + symbol->st_name, name) &&
        (!*best || !tables->versions || !(tables->versions[index] & VERSION_HIDDEN)))
        *best = symbol;
}

static const Elf64_Sym *look_up(const struct tables *tables, const char *name)
{
    const Elf64_Sym *best = NULL;
    const uint32_t *gnu = tables->gnu;
    const uint32_t *sysv = tables->sysv;
    if (gnu && gnu[0]) {
        const uint32_t *buckets = gnu + 4 + (size_t)gnu[2] * 2;
        for (uint32_t index = buckets[symbols_gnu_hash(name) % gnu[0]]; index; index++) {
            consider(tables, index, name, &best);
            if (buckets[gnu[0] + index - gnu[1]] & 1)
                break;
        }
    } else if (sysv && sysv[0]) {
        for (uint32_t index = sysv[2 + symbols_sysv_hash(name) % sysv[0]]; index;
             index = sysv[2 + sysv[0] + index])
            consider(tables, index, name, &best);
    }
    return best;
}

static void search_object(const struct link_map *map, void **found)
{
    struct tables tables = {real_table(map, DT_SYMTAB), real_table(map, DT_STRTAB),
                            real_table(map, DT_VERSYM), real_table(map, DT_GNU_HASH),
                            real_table(map, DT_HASH)};
    /* A second copy of this library would only do everything again. */
    if (!tables.symbols || !tables.strings || look_up(&tables, LOCKED_SYMBOL))
        return;
    bool glibc =
        str_glob_any("libc.so.6 libdl.so.2 libc-2.*.so libdl-2.*.so", path_base(map->l_name));
    for (int i = 0; i < (glibc ? REAL_COUNT : REAL_GLIBC_DLSYM); i++) {
        const Elf64_Sym *symbol = found[i] ? NULL : look_up(&tables, names[i]);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
            found[i] = (void *)(map->l_addr + symbol->st_value);
    }
}

/* The walk ends at glibc's dlsym, among the objects that are never unloaded. */
static void search(void)
{
    void *found[REAL_COUNT] = {0};
    const struct link_map *map = real_own_map();
    while (map && (map = map->l_next) && !found[REAL_GLIBC_DLSYM])
        search_object(map, found);
    for (int i = 0; i < REAL_COUNT; i++)
        functions[i] = found[i];
    searched = found[REAL_DLOPEN] != NULL;
}

void *real_function(enum real_function function)
{
    if (!searched)
        search();
    return functions[function];
}

const struct link_map *real_map_at(const void *address)
{
    /* The start of struct dl_find_object, which older headers lack, and room for the rest. */
    struct {
        uint64_t flags;
        void *start, *end;
        struct link_map *map;
        uint64_t rest[16];
    } object = {0};
    int (*find_object)(const void *, void *) = real_function(REAL_GLIBC_FIND_OBJECT);
    if (find_object)
        return find_object(address, &object) == 0 ? object.map : NULL;
    int (*slow_find)(const void *, Dl_info *, void *, int) = real_function(REAL_GLIBC_DLADDR1);
    Dl_info info;
    return slow_find && slow_find(address, &info, &object.map, RTLD_DL_LINKMAP) ? object.map : NULL;
}

struct job {
    void (*work)(void *);
    void *context;
    bool done;
};

static __thread struct job *waiting __attribute__((tls_model("initial-exec")));

/* dlsym holds the loader's lock while it runs an indirect function's resolver. That lock is the
 * one that the host's own call is about to take, it is recursive, and fork resets it.
 * dl_iterate_phdr takes another, which a forked child can inherit held. */
__attribute__((used)) static void (*run_waiting_job(void))(void)
{
    struct job *job = waiting;
    waiting = NULL;
    if (job) {
        job->work(job->context);
        job->done = true;
    }
    return search;
}

__attribute__((visibility("default"), ifunc("run_waiting_job"))) void cudaresolve_locked(void);

bool real_run_locked(void (*work)(void *), void *context)
{
    void *(*glibc_dlsym)(void *, const char *) = real_function(REAL_GLIBC_DLSYM);
    struct job job = {work, context, false};
    waiting = &job;
    if (glibc_dlsym)
        glibc_dlsym(RTLD_DEFAULT, LOCKED_SYMBOL);
    waiting = NULL;
    return job.done;
}
