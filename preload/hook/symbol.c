/* dlsym, dlvsym and dlerror, which are only ever logged. Below the level "cuda", entry.S jumps
 * past this file. */
#include "cuda/driver.h"
#include "hook/entry.h"
#include "hook/snapshot.h"
#include "log/log.h"

__thread bool hook_logged __attribute__((tls_model("initial-exec")));

struct lookup {
    const struct start *start;
    void *handle;
    const void *return_address;
    struct buf caller, library;
};

static void name_objects(void *context)
{
    struct lookup *lookup = context;
    const char *caller = live_path_of(lookup->start, real_map_at(lookup->return_address));
    const char *library = lookup->handle == RTLD_DEFAULT ? "RTLD_DEFAULT"
                          : lookup->handle == RTLD_NEXT
                              ? "RTLD_NEXT"
                              : live_path_of(lookup->start, lookup->handle);
    if (caller)
        buf_add(&lookup->caller, caller);
    buf_add(&lookup->library, library ? library : "a handle");
}

static void *look_up(void *handle, const char *name, const char *version)
{
    if (!version)
        return ((void *(*)(void *, const char *))real_function(REAL_DLSYM))(handle, name);
    return ((void *(*)(void *, const char *, const char *))real_function(REAL_DLVSYM))(handle, name,
                                                                                       version);
}

__attribute__((noinline)) static struct outcome watch(struct lookup lookup, const char *name,
                                                      const char *version)
{
    struct arena arena = {0};
    struct buf reason = {.arena = &arena};
    lookup.caller = lookup.library = reason;
    real_run_locked(name_objects, &lookup);

    /* With these two handles the answer depends on who asks. */
    bool by_caller = lookup.handle == RTLD_DEFAULT || lookup.handle == RTLD_NEXT;
    struct outcome outcome = pass_on(version ? REAL_DLVSYM : REAL_DLSYM);
    if (!by_caller)
        outcome = (struct outcome){.result = look_up(lookup.handle, name, version)};
    bool missing = !by_caller && !outcome.result;
    const struct driver_debut *debut = missing ? driver_debut_of(name) : NULL;

    buf_printf(&reason, "looked up in %s", outcome.result ? "that handle" : lookup.library.text);
    if (version)
        buf_printf(&reason, " with version %s", version);
    if (debut)
        buf_printf(&reason, "; " DRIVER_DEBUT_FORMAT ", so it takes that driver or a later one",
                   name, debut->cuda, debut->driver);
    struct decision decision = {.name = name,
                                .caller = lookup.caller.text,
                                .action = missing ? ACTION_MISSING : ACTION_KEEP,
                                .fault = debut ? FAULT_SYMBOLS : FAULT_NONE,
                                .path = outcome.result ? lookup.library.text : NULL,
                                .reason = reason.text};
    hook_logged = debut || lookup.start->settings.level == LOG_ALL;
    if (hook_logged)
        log_event(version ? "dlvsym" : "dlsym", &decision, by_caller);
    arena_release(&arena);
    return outcome;
}

static struct outcome symbol_hook(enum real_function function, void *handle, const char *name,
                                  const char *version, const void *caller)
{
    const struct start *start = start_get();
    enum log_level level = start ? start->settings.level : LOG_OFF;
    hook_logged = false;
    if (!name || (function == REAL_DLVSYM && !version) || !real_function(function) ||
        level < (str_after(name, "cu") ? LOG_CUDA : LOG_ALL))
        return pass_on(function);
    return watch((struct lookup){.start = start, .handle = handle, .return_address = caller}, name,
                 version);
}

struct outcome hook_dlsym(void *handle, const char *name, void *unused, const void *caller)
{
    (void)unused;
    return symbol_hook(REAL_DLSYM, handle, name, NULL, caller);
}

struct outcome hook_dlvsym(void *handle, const char *name, const char *version, const void *caller)
{
    return symbol_hook(REAL_DLVSYM, handle, name, version, caller);
}

/* Asking for the text ourselves would take it from the host, so it is logged when the host asks. */
struct outcome hook_dlerror(void)
{
    const struct start *start = hook_logged ? start_get() : NULL;
    hook_logged = false;
    if (!start || start->settings.level < LOG_CUDA)
        return pass_on(REAL_DLERROR);
    char *text = ((char *(*)(void))real_function(REAL_DLERROR))();
    if (text)
        log_event("dlerror", &(struct decision){.action = ACTION_FAILED, .reason = text}, false);
    return (struct outcome){.result = text};
}
