#include "hook/driver/outcome.h"

#include "base/hashset.h"
#include "base/sys.h"
#include "cuda/driver.h"
#include "hook/mapped.h"
#include "hook/real.h"
#include "hook/start.h"

#include <unistd.h>

enum {
    ERROR_NOT_INITIALIZED = 3,
    ERROR_DEINITIALIZED = 4,
    ERROR_INVALID_CONTEXT = 201,
    ERROR_NOT_FOUND = 500,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    MAX_GPUS = 64,
    MAX_PTX_HEAD = 4096,
    FATBIN_WRAPPER = 0x466243b1
};

/* The driver may take any image, and refuse it only when a kernel is asked for. That comes soon, so
 * one handle may push another out. The image and the name are read only if they lie in a file. */
static struct origin {
    uintptr_t handle;
    const void *image;
    const char *kernel;
} origins[4096];

static _Atomic long started_in; /* the process */
static _Atomic uint64_t told[1024];

struct outcome_work {
    struct arena arena;
    const struct watched_call *call;
    struct call_event event;
    struct origin origin;
};

static struct origin *origin_slot(uintptr_t handle)
{
    return &origins[(handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) % COUNT_OF(origins)];
}

static struct origin origin_of(const struct watched_call *call)
{
    uintptr_t given = call->arguments[call->row->given];
    struct origin origin = *origin_slot(given);
    if (!given || origin.handle != given)
        origin = (struct origin){.image = (const void *)call->arguments[call->row->image]};
    if (call->row->kernel)
        origin.kernel = (const char *)call->arguments[call->row->kernel];
    return origin;
}

static const char *file_at(struct arena *arena, const void *address)
{
    const struct link_map *map = real_map_at(address);
    return !map                  ? NULL
           : *map->l_name == '/' ? str_copy(arena, map->l_name)
                                 : mapped_path(arena, map);
}

static const char *word_after(struct arena *arena, const char *text, const char *directive)
{
    const char *at = strstr(text, directive);
    return at ? str_split(arena, at + strlen(directive), " ,\t\r\n").items[0] : NULL;
}

/* An image that a compiler has just made is a cubin, or PTX. */
static void describe_loose_image(struct arena *arena, const char *image, struct call_event *event)
{
    size_t length = 0;
    if (str_after(image, ELFMAG)) {
        const Elf64_Ehdr *header = (const void *)image;
        event->target = str_printf(
            arena, "sm_%u", header->e_flags >> (header->e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff);
        return;
    }
    while (length < MAX_PTX_HEAD && image[length] > 0)
        length++;
    const char *head = str_printf(arena, "%.*s\n", (int)length, image);
    event->target = word_after(arena, head, ".target ");
    event->ptx_version = word_after(arena, head, ".version ");
}

static void describe_code(struct outcome_work *work)
{
    const struct watched_call *call = work->call;
    struct call_event *event = &work->event;
    const void *image = work->origin.image;
    const char *path = (const char *)call->arguments[call->row->path];
    if (call->row->kernel || real_map_at(work->origin.kernel))
        event->kernel = work->origin.kernel;
    if (path)
        event->file = path_absolute(&work->arena, path);
    if (!image || !(call->row->image || real_map_at(image)))
        return;
    if (!((uintptr_t)image % sizeof image) && *(const uint32_t *)image == FATBIN_WRAPPER)
        image = ((const void *const *)image)[1];
    const struct link_map *map = real_map_at(image);
    event->file = file_at(&work->arena, image);
    event->address = map ? (uintptr_t)image - map->l_addr : 0;
    if (image)
        describe_loose_image(&work->arena, image, event);
}

static struct list list_gpus(struct arena *arena, const struct link_map *driver)
{
    int (*get_count)(int *) = mapped_address(driver, "cuDeviceGetCount");
    int (*get)(int *, int) = mapped_address(driver, "cuDeviceGet");
    int (*get_name)(char *, int, int) = mapped_address(driver, "cuDeviceGetName");
    int (*get_attribute)(int *, int, int) = mapped_address(driver, "cuDeviceGetAttribute");
    struct list gpus = {0};
    int count = 0;
    if (!get_count || !get || !get_name || !get_attribute || get_count(&count))
        return gpus;
    for (int i = 0, device = 0; i < count && i < MAX_GPUS && !get(&device, i); i++) {
        int major = 0, minor = 0;
        char *name = arena_alloc(arena, NAME_MAX + 1);
        get_name(name, NAME_MAX, device);
        get_attribute(&major, ATTRIBUTE_MAJOR, device);
        get_attribute(&minor, ATTRIBUTE_MINOR, device);
        list_add(arena, &gpus, ARENA_COPY(arena, ((struct gpu){name, major * 10 + minor})));
    }
    return gpus;
}

static bool is_forked(void)
{
    return started_in && started_in != sys_call(SYS_getpid, 0, 0, 0, 0);
}

static const struct surroundings *look_around(struct arena *arena, const struct start *start)
{
    struct machine *machine = ARENA_NEW(arena, struct machine);
    *machine = machine_here(arena, NULL);
    struct surroundings here = surroundings_here(machine, environ);
    const char *now = surroundings_get(here.variables, "CUDA_VISIBLE_DEVICES");
    const char *then = start->variables.value[VARIABLE_CUDA_VISIBLE_DEVICES];
    here.set_visible_devices = !str_equal(now ? now : "", then ? then : "");
    here.is_forked = is_forked();
    for (const struct link_map *map = start->last_object; map; map = map->l_prev)
        here.has_asan |= mapped_address(map, "__asan_init") != NULL;
    return ARENA_COPY(arena, here);
}

static void log_as_it_is(void *context)
{
    struct outcome_work *work = context;
    log_call(&work->arena, start_get()->log, &work->event);
}

static void describe_and_log(void *context)
{
    struct outcome_work *work = context;
    struct arena *arena = &work->arena;
    struct call_event *event = &work->event;
    const struct start *start = start_get();
    const struct link_map *driver = real_map_at(work->call->real);
    event->caller = file_at(arena, work->call->return_address);
    event->driver = file_at(arena, work->call->real);
    int (*get_version)(int *) = driver ? mapped_address(driver, "cuDriverGetVersion") : NULL;
    if (event->step == CALL_START && get_version)
        get_version(&event->cuda);
    if (event->step == CALL_START && !event->code && driver)
        event->gpus = list_gpus(arena, driver);
    if (event->step == CALL_CODE && event->code)
        describe_code(work);
    if (event->step == CALL_START || (event->code && event->step != CALL_LOOKUP))
        event->variables = surroundings_variables(arena, environ);
    if (event->code && event->step < CALL_CODE)
        event->surroundings = look_around(arena, start);
    log_as_it_is(work);
}

static void tell(const struct watched_call *call, struct call_event event, struct origin origin)
{
    uint64_t hash = (uint64_t)sys_call(SYS_getpid, 0, 0, 0, 0) << 32 ^ (uint64_t)event.code << 16 ^
                    (uint64_t)event.device << 8 ^ event.step;
    hash = str_hash(hash, event.code ? event.function : "") ^
           (event.code ? (uintptr_t)origin.image : 0);
    if (!hashset_add(HASHSET(told), hash))
        return;
    struct outcome_work work = {.call = call, event, origin};
    /* The evidence takes descriptors, and the driver may have used the last. */
    if (!arena_guard(&work.arena, describe_and_log, &work))
        arena_guard(&work.arena, log_as_it_is, &work);
    arena_release(&work.arena);
}

void outcome_note_miss(const char *name, const void *in_driver, const void *return_address)
{
    tell(&(struct watched_call){.real = in_driver, return_address},
         (struct call_event){name, CALL_LOOKUP, .code = ERROR_NOT_FOUND}, (struct origin){0});
}

/* Sound programs get these: no context yet, no such kernel, and anything as they exit. */
static bool is_routine(const struct watched_call *call)
{
    if (call->row->step == CALL_QUERY)
        return call->code != ERROR_NOT_INITIALIZED || !is_forked();
    return call->code == ERROR_DEINITIALIZED || call->code == ERROR_INVALID_CONTEXT ||
           call->code == ERROR_NOT_FOUND || (call->row->step == CALL_DEVICE && !call->code);
}

void outcome_note(const struct watched_call *call)
{
    const struct watched_function *row = call->row;
    if (row->step == CALL_LOOKUP) {
        const char *name = (const char *)call->arguments[1];
        if (name && call->arguments[2] &&
            (call->code ? call->code == ERROR_NOT_FOUND : !*(void **)call->arguments[2]) &&
            driver_debut_of(name))
            outcome_note_miss(name, call->real, call->return_address);
        return;
    }
    struct origin origin = row->step == CALL_CODE ? origin_of(call) : (struct origin){0};
    if (!call->code && row->made && call->arguments[row->made]) {
        origin.handle = *(const uintptr_t *)call->arguments[row->made];
        *origin_slot(origin.handle) = origin;
    }
    if (!call->code && row->step == CALL_START)
        started_in = sys_call(SYS_getpid, 0, 0, 0, 0);
    /* That an image was taken says nothing yet. */
    if (!is_routine(call) &&
        (call->code || row->step != CALL_CODE || row->given || str_after(call->name, "cuModule")))
        tell(call,
             (struct call_event){call->name, row->step, call->code,
                                 .device = row->device ? (int)call->arguments[row->device] : -1},
             origin);
}
