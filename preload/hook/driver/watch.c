#include "hook/driver/watch.h"

#include "base/sys.h"
#include "hook/driver/outcome.h"
#include "hook/mapped.h"
#include "hook/real.h"
#include "hook/start.h"

#include <sys/mman.h>

enum {
    MAX_DETOURS = 48, /* in one object */
    MAX_OBJECTS = 32,
    AREA_SIZE = MAX_DETOURS * sizeof(struct detour),
    NEAREST_TRY = 64 * 1024
};

/* Launches, copies and allocations are left out. A query tells only of a fork. */
static const struct watched_function rows[] = {
    {"cuInit", .step = CALL_START},
    {"cuGetProcAddress", CALL_LOOKUP, .has_versions = true},
    {"cuDeviceGetCount", .step = CALL_QUERY},
    {"cuCtxGetCurrent", .step = CALL_QUERY},
    {"cuCtxGetDevice", CALL_QUERY, .has_versions = true},
    {"cuDeviceGet", CALL_DEVICE, .device = 2},
    {"cuDevicePrimaryCtxRetain", CALL_CONTEXT, .device = 2},
    {"cuCtxCreate", CALL_CONTEXT, .has_versions = true},
    {"cuModuleLoad", CALL_CODE, .path = 2, .made = 1},
    {"cuModuleLoadData", CALL_CODE, .image = 2, .made = 1, .has_versions = true},
    {"cuModuleLoadFatBinary", CALL_CODE, .image = 2, .made = 1},
    {"cuModuleGetFunction", CALL_CODE, .kernel = 3, .given = 2},
    {"cuLibraryLoadFromFile", CALL_CODE, .path = 2, .made = 1},
    {"cuLibraryLoadData", CALL_CODE, .image = 2, .made = 1},
    {"cuLibraryGetModule", CALL_CODE, .made = 1, .given = 2},
    {"cuLibraryGetKernel", CALL_CODE, .kernel = 3, .made = 1, .given = 2},
    {"cuKernelGetFunction", CALL_CODE, .given = 2},
    {"cuLinkAddData", CALL_CODE, .image = 3, .has_versions = true},
};

static const char endings[][4] = {"", "Ex", "_v2", "_v3", "_v4", "_v5"};

/* The memory for one object's detours. It is given back after the object has been unloaded. */
static struct area {
    struct detour *detours;
    size_t count;
    const struct link_map *map;
    uintptr_t base;
} areas[MAX_OBJECTS];

/* The object whose watched function this thread is in. An exception may leave it set. */
static __thread const struct link_map *running __attribute__((tls_model("initial-exec")));

bool watch_knows(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (str_equal(rows[i].name, name))
            return true;
    return false;
}

static void tell_unwatched(const struct link_map *map, const char *reason)
{
    log_trace(start_peek()->log, &(struct event){EVENT_UNWATCHED, .name = map->l_name,
                                                 .reason = reason, .certain = true});
}

/* A layer's calls of the driver are its own business, and so are ours. */
static bool is_inner_call(const void *caller)
{
    const struct link_map *map = running ? real_map_at(caller) : NULL;
    return map && (map == running || map->l_ld == _DYNAMIC);
}

/* All their arguments are words, and no harm comes of passing on more than there are. */
__attribute__((used)) long hook_driver(const struct detour *detour, const uintptr_t *arguments,
                                       const void *caller)
{
    typedef long function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                          uintptr_t, uintptr_t);
    const struct link_map *outer = is_inner_call(caller) ? running : NULL;
    const uintptr_t *a = arguments;
    running = detour->map;
    long result =
        ((function *)(uintptr_t)detour->moved)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
    int code = (int)result;
    running = detour->map;
    if (!outer && (code || detour->row->step != CALL_QUERY))
        outcome_note(&(struct watched_call){detour->row, detour->name, detour->function, caller,
                                            arguments, code});
    if (!outer && detour->row->step == CALL_LOOKUP && !code && a[1] && a[2] && *(void **)a[2] &&
        watch_knows((const char *)a[1]) && !detour_is_attached(*(void **)a[2]))
        tell_unwatched(detour->map, "it hands out functions that it does not export");
    running = outer;
    return result;
}

/* Only addresses below the function are tried, as those above may be in the way of the stack. */
static struct detour *map_near(const unsigned char *function)
{
    for (intptr_t distance = NEAREST_TRY; distance < 2 * DETOUR_REACH; distance *= 2) {
        intptr_t wanted =
            (intptr_t)function - (distance < DETOUR_REACH ? distance : DETOUR_REACH - NEAREST_TRY);
        long address = sys_call6(SYS_mmap, wanted > 0 ? wanted & -NEAREST_TRY : 0, AREA_SIZE,
                                 PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (address < 0 || __builtin_labs(address - (intptr_t)function) <= DETOUR_REACH)
            return address < 0 ? NULL : (void *)address;
        sys_call(SYS_munmap, address, AREA_SIZE, 0, 0);
    }
    return NULL;
}

static bool is_loaded(const struct area *area)
{
    for (const struct link_map *map = objects_program(); map; map = map->l_next)
        if (map == area->map && map->l_addr == area->base)
            return true;
    return false;
}

/* An object that was loaded again may have the very addresses of its last load. */
static struct area *take_area(const struct link_map *map, const unsigned char *function)
{
    for (struct area *area = areas; area < areas + MAX_OBJECTS; area++) {
        if (area->detours && area->map != map && is_loaded(area))
            continue;
        if (area->detours)
            sys_call(SYS_munmap, (long)area->detours, AREA_SIZE, 0, 0);
        *area = (struct area){map_near(function), 0, map, map->l_addr};
        return area->detours ? area : NULL;
    }
    return NULL;
}

static bool protect(const void *start, size_t size, int protection)
{
    long first = (long)((uintptr_t)start & -start_peek()->page_size);
    return sys_call(SYS_mprotect, first, (long)start + (long)size - first, protection, 0) == 0;
}

/* The code stays executable throughout, as another thread may be running its neighbours. */
static bool attach_all(const struct area *area)
{
    if (!protect(area->detours, AREA_SIZE, PROT_READ | PROT_EXEC))
        return false;
    for (const struct detour *detour = area->detours; detour < area->detours + area->count;
         detour++) {
        if (!protect(detour->function, DETOUR_SPAN, PROT_READ | PROT_WRITE | PROT_EXEC))
            return false;
        detour_attach(detour);
        protect(detour->function, DETOUR_SPAN, PROT_READ | PROT_EXEC);
    }
    return true;
}

/* A mock may give one body many names. Its arguments then need not be those of this function. */
static bool has_other_name(const struct mapped_symbols *tables, const Elf64_Sym *symbol,
                           const struct watched_function *row)
{
    for (size_t i = mapped_symbol_count(tables); i-- > 0;)
        if (tables->symbols[i].st_value == symbol->st_value &&
            str_after(tables->strings + tables->symbols[i].st_name, "cu") &&
            !str_after(tables->strings + tables->symbols[i].st_name, row->name))
            return true;
    return false;
}

static bool add_detour(struct area *area, const struct mapped_symbols *tables,
                       const Elf64_Sym *symbol, const struct watched_function *row)
{
    unsigned char *function = (unsigned char *)(area->base + symbol->st_value);
    struct detour *detour = &area->detours[area->count];
    if (area->count == MAX_DETOURS || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        has_other_name(tables, symbol, row))
        return false;
    *detour = (struct detour){.entry = entry_watched, .function = function, area->map, row};
    memcpy(detour->name, tables->strings + symbol->st_name,
           strlen(tables->strings + symbol->st_name));
    bool is_ready = detour_prepare(detour, symbol->st_size);
    area->count += is_ready;
    return is_ready;
}

static const Elf64_Sym *find_version(const struct mapped_symbols *tables,
                                     const struct watched_function *row, size_t ending)
{
    char name[sizeof row->name + sizeof *endings];
    memcpy(name, row->name, sizeof row->name);
    memcpy(name + strlen(name), endings[ending], sizeof *endings);
    return !ending || row->has_versions ? mapped_find(tables, name) : NULL;
}

static bool is_watched(const struct link_map *map, const struct mapped_symbols *tables)
{
    for (const struct area *area = areas; area < areas + MAX_OBJECTS; area++) {
        if (area->map != map || area->base != map->l_addr || !area->count)
            continue;
        const Elf64_Sym *symbol = mapped_find(tables, area->detours->name);
        return symbol && detour_is_attached((const void *)(map->l_addr + symbol->st_value));
    }
    return false;
}

static void watch_object(const struct link_map *map)
{
    struct mapped_symbols tables = mapped_symbols(map);
    struct area *area = NULL;
    bool is_whole = true;
    if (is_watched(map, &tables))
        return;
    for (size_t i = 0; i < COUNT_OF(rows) * COUNT_OF(endings); i++) {
        const struct watched_function *row = &rows[i / COUNT_OF(endings)];
        const Elf64_Sym *symbol = find_version(&tables, row, i % COUNT_OF(endings));
        if (symbol && !area)
            area = take_area(map, (const void *)(map->l_addr + symbol->st_value));
        is_whole &= !symbol || (area && add_detour(area, &tables, symbol, row));
    }
    if ((area && !attach_all(area)) || !is_whole)
        tell_unwatched(map, "some of its functions could not be watched");
}

void watch_drivers(const struct link_map *also)
{
    static bool has_begun;
    const struct start *start = start_peek();
    bool came_with_program = !has_begun;
    has_begun = true;
    for (const struct link_map *map = objects_program()->l_next; map; map = map->l_next) {
        if (came_with_program || map == also ||
            str_glob_any("libcuda.so* libcuda-*", path_base(map->l_name)))
            watch_object(map);
        came_with_program &= map != start->last_object;
    }
}

/* Each library's start-up code calls this, for gprof, once all is relocated and before its own
 * constructors run. No other moment lies between the driver's load and a constructor's calls. */
EXPORTED void __gmon_start__(void);
EXPORTED void __gmon_start__(void)
{
    const struct start *start = start_peek();
    if (start && start->settings.calls)
        watch_drivers(NULL);
}
