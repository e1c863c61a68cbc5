#include "hook/real.h"

#include "base/path.h"
#include "hook/fork.h"
#include "hook/mapped.h"

#include <stdatomic.h>

#define LOCKED_SYMBOL "cudaresolve_locked"

static const char names[REAL_COUNT][16] = {
    "dlopen", "dlmopen", "dlsym",   "dlvsym",  "dlerror", "dlsym",   "dlvsym",
    "dlopen", "dlmopen", "dlclose", "dlerror", "dlinfo",  "dladdr1", "_dl_find_object",
};

static void *_Atomic functions[REAL_COUNT];
static atomic_bool searched;

static void search_object(const struct link_map *map, void **found)
{
    struct mapped_symbols tables = mapped_symbols(map);
    /* A second copy of this library would only do everything again. */
    if (mapped_find(&tables, LOCKED_SYMBOL))
        return;
    int count = objects_is_glibc(map) ? REAL_COUNT : REAL_GLIBC_DLSYM;
    for (int i = 0; i < count; i++) {
        const Elf64_Sym *symbol = found[i] ? NULL : mapped_find(&tables, names[i]);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC)
            found[i] = (void *)(map->l_addr + symbol->st_value);
    }
}

/* The walk ends at glibc's dlsym, among the objects that are never unloaded. */
static void search(void)
{
    void *found[REAL_COUNT] = {0};
    const struct link_map *map = objects_own();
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

/* libc has each of them, and comes before any object that can be unloaded. */
void *real_next(void *_Atomic *known, const char *name)
{
    for (const struct link_map *map = *known ? NULL : objects_own(); map && (map = map->l_next);) {
        struct mapped_symbols tables = mapped_symbols(map);
        const Elf64_Sym *symbol = mapped_find(&tables, name);
        if (symbol && !mapped_find(&tables, LOCKED_SYMBOL))
            *known = (void *)(map->l_addr + symbol->st_value);
        if (*known || str_glob_any("libc.so.6 libc-2.*.so", path_base(map->l_name)))
            break;
    }
    return *known;
}

void *real_open(Lmid_t space, const char *name, int flags)
{
    void *(*open_here)(const char *, int) = real_function(REAL_GLIBC_DLOPEN);
    void *(*open_there)(Lmid_t, const char *, int) = real_function(REAL_GLIBC_DLMOPEN);
    return space == LM_ID_BASE ? open_here(name, flags) : open_there(space, name, flags);
}

void *real_symbol(void *handle, const char *name, const char *version)
{
    void *(*plain)(void *, const char *) = real_function(REAL_GLIBC_DLSYM);
    void *(*versioned)(void *, const char *, const char *) = real_function(REAL_GLIBC_DLVSYM);
    return version ? versioned(handle, name, version) : plain(handle, name);
}

void real_close(void *handle)
{
    ((int (*)(void *))real_function(REAL_GLIBC_DLCLOSE))(handle);
}

const char *real_take_error(void)
{
    return ((const char *(*)(void))real_function(REAL_GLIBC_DLERROR))();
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
        fork_hold_off();
        job->work(job->context);
        fork_let_in();
        job->done = true;
    }
    return search;
}

__attribute__((visibility("default"), ifunc("run_waiting_job"))) void cudaresolve_locked(void);

bool with_loader_lock(void (*work)(void *), void *context)
{
    void *(*glibc_dlsym)(void *, const char *) = real_function(REAL_GLIBC_DLSYM);
    struct job job = {work, context, false};
    struct job *outer = waiting; /* dlsym may call the host's malloc, and that dlopen */
    waiting = &job;
    if (glibc_dlsym)
        glibc_dlsym(RTLD_DEFAULT, LOCKED_SYMBOL);
    waiting = outer;
    return job.done;
}
