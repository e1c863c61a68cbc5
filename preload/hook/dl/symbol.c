/* dlsym, dlvsym and dlerror, which are logged, and seldom need more. Below the level "cuda",
 * entry.S jumps past this file unless calls are watched, or scope.c has a reason to look. */
#include "base/frame.h"
#include "cuda/catalogue.h"
#include "cuda/driver.h"
#include "hook/dl/scope.h"
#include "hook/dl/snapshot.h"
#include "hook/driver/outcome.h"
#include "hook/driver/watch.h"
#include "hook/entry.h"
#include "hook/mapped.h"
#include "log/log.h"
#include "log/words.h"

__thread bool hook_logged __attribute__((tls_model("initial-exec")));

struct symbol_call {
    const struct start *start;
    void *handle;
    const void *return_address;
    const void *result;
    struct buf caller, library, definer;
};

static void name_objects(void *context)
{
    struct symbol_call *call = context;
    const char *caller = snapshot_path_of(call->start, real_map_at(call->return_address));
    const char *library = call->handle == RTLD_DEFAULT ? "RTLD_DEFAULT"
                          : call->handle == RTLD_NEXT  ? "RTLD_NEXT"
                                                      : snapshot_path_of(call->start, call->handle);
    if (caller)
        buf_add(&call->caller, caller);
    buf_add(&call->library, library ? library : "a handle");
}

/* A handle stands for its dependencies too. A thread's variable lies in no object. */
static void name_definer(void *context)
{
    struct symbol_call *call = context;
    const struct link_map *map = real_map_at(call->result);
    const char *path = map ? snapshot_path_of(call->start, map) : NULL;
    buf_add(&call->definer, path ? path : call->library.text ? call->library.text : "");
}

static void *look_up(void *handle, const char *name, const char *version)
{
    if (!version)
        return ((void *(*)(void *, const char *))real_function(REAL_DLSYM))(handle, name);
    return ((void *(*)(void *, const char *, const char *))real_function(REAL_DLVSYM))(handle, name,
                                                                                       version);
}

/* Makes the lookup where that is exact, and otherwise passes it on. */
static struct reply answer(const struct symbol_call *call, const char *name, const char *version)
{
    void *handle = call->handle;
    bool by_caller = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    void *address = by_caller ? NULL : look_up(scope_handle(handle), name, version);
    if (!by_caller && (address || !scope_may_be_short(handle)))
        return (struct reply){.result = address};
    struct scope_answer further = {0};
    if (handle != RTLD_DEFAULT)
        further = scope_look_up(call->start, call->return_address, handle, name, version);
    if (further.known)
        return (struct reply){.result = further.address};
    /* The search has cleared the error of a miss. */
    return by_caller ? pass_on(version ? REAL_DLVSYM : REAL_DLSYM)
                     : (struct reply){.result = look_up(handle, name, version)};
}

OWN_FRAME static struct reply watch(struct symbol_call call, const char *name, const char *version)
{
    struct arena arena = {0};
    struct buf reason = {.arena = &arena};
    call.caller = call.library = call.definer = reason;
    with_loader_lock(name_objects, &call);

    struct reply reply = answer(&call, name, version);
    bool by_caller = reply.jump != NULL;
    bool missing = !by_caller && !reply.result;

    call.result = reply.result;
    if (reply.result && call.start->settings.level == LOG_ALL)
        with_loader_lock(name_definer, &call);
    const char *library = call.library.text ? call.library.text : "a handle";
    buf_printf(&reason, "looked up in %s",
               str_equal(call.definer.text, library) ? "that handle"
               : reply.result                        ? path_base(library)
                                                     : library);
    if (version)
        buf_printf(&reason, " with version %s", version);
    bool too_new = missing && words_debut(&reason, "; ", name);
    buf_add(&reason, too_new ? ", so it takes that driver or a later one" : "");
    bool driver_lacks =
        too_new || (missing && str_glob_any(catalogue_name("libcuda.so").row->symbols, name));
    hook_logged = driver_lacks || call.start->settings.level == LOG_ALL;
    if (hook_logged)
        log_event(call.start->log, &(struct event){.kind = version ? EVENT_DLVSYM : EVENT_DLSYM,
                                                   .action = missing ? EVENT_MISSING : EVENT_KEEP,
                                                   .name = name,
                                                   .caller = call.caller.text,
                                                   .path = call.definer.text,
                                                   .reason = reason.text,
                                                   .fault = driver_lacks ? "symbols" : NULL,
                                                   .predicted = by_caller});
    arena_release(&arena);
    return reply;
}

/* A driver may have any name, and need not call __gmon_start__. */
static void watch_handle(void *handle)
{
    if (objects_are_settled())
        watch_drivers(handle);
}

static void note_miss(const struct symbol_call *call, const char *name)
{
    const struct link_map *map = call->handle;
    if (map && map != RTLD_NEXT && driver_debut_of(name) && mapped_address(map, "cuInit"))
        outcome_note_miss(name, map->l_ld, call->return_address);
}

static struct reply symbol_hook(enum real_function function, void *handle, const char *name,
                                const char *version, const void *caller)
{
    const struct start *start = start_get();
    hook_logged = false;
    if (!start || !name || (function == REAL_DLVSYM && !version) || !real_function(function))
        return pass_on(function);
    bool is_watched = start->settings.calls && str_after(name, "cu");
    if (is_watched && watch_knows(name))
        with_loader_lock(watch_handle, handle);
    bool logged = start->settings.level >= (str_after(name, "cu") ? LOG_CUDA : LOG_ALL);
    if (!logged && !is_watched && handle != RTLD_NEXT && scope_handle(handle) == handle &&
        !scope_may_be_short(handle))
        return pass_on(function);
    struct symbol_call call = {.start = start, .handle = handle, .return_address = caller};
    struct reply reply = logged ? watch(call, name, version) : answer(&call, name, version);
    if (is_watched && !version && !reply.jump && !reply.result)
        note_miss(&call, name);
    return reply;
}

struct reply hook_dlsym(void *handle, const char *name, void *unused, const void *caller)
{
    (void)unused;
    return symbol_hook(REAL_DLSYM, handle, name, NULL, caller);
}

struct reply hook_dlvsym(void *handle, const char *name, const char *version, const void *caller)
{
    return symbol_hook(REAL_DLVSYM, handle, name, version, caller);
}

/* Asking for the text ourselves would take it from the host, so it is logged when the host asks. */
struct reply hook_dlerror(void)
{
    const struct start *start = hook_logged ? start_get() : NULL;
    hook_logged = false;
    if (!start || settings_load_level(&start->settings) < LOG_CUDA)
        return pass_on(REAL_DLERROR);
    char *text = ((char *(*)(void))real_function(REAL_DLERROR))();
    struct event event = {.kind = EVENT_DLERROR, .action = EVENT_FAILED, .reason = text};
    if (text)
        log_trace(start->log, &event);
    if (text && start->settings.level >= LOG_CUDA)
        log_event(start->log, &event);
    return (struct reply){.result = text};
}
