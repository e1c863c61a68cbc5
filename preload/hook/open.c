/* dlopen and dlmopen: decide, then jump or carry the plan out. */
#include "base/path.h"
#include "hook/bypass.h"
#include "hook/entry.h"
#include "hook/execute.h"
#include "hook/snapshot.h"
#include "log/log.h"
#include "policy/plan.h"

#include <errno.h>
#include <stdatomic.h>

/* To make a call fail with an error of glibc's own, open something that is not there. */
#define BLOCKED_DIR "/nonexistent/blocked-by-cudaresolve"

struct call {
    const struct start *start;
    struct carrier carrier;
    const char *name;
    const void *return_address;

    bool hands_off; /* only predict, for the log */
    struct arena arena;
    struct live *live;
    struct plan plan;
    struct list at_start; /* struct decision, for the CUDA libraries that came with the program */
    bool planned;
};

static void note_libraries_at_start(struct call *call)
{
    static bool noted;
    struct resolver *resolver = &call->live->resolver;
    if (noted)
        return;
    LIST_EACH (struct object, object, resolver->process->objects) {
        struct copy *copy = copy_of(resolver, object);
        if (!copy)
            continue;
        const struct object *parent = process_parent(resolver->process, object);
        struct decision *decision = ARENA_NEW(&call->arena, struct decision);
        *decision = (struct decision){
            .name = object->links.soname ? object->links.soname : path_base(object->path),
            .caller = (parent ? parent : resolver->process->program)->path,
            .needed = true,
            .cuda = true,
            .via = "loaded at start-up",
            .path = object->path,
            .release = copy_release_text(resolver, copy)};
        list_add(&call->arena, &call->at_start, decision);
    }
    noted = true;
}

/* Objects can be unloaded once the lock is let go, and their strings with them. */
static void detach(struct arena *arena, struct decision *decision)
{
    const char **strings[] = {&decision->name, &decision->caller, &decision->found,
                              &decision->path};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = *strings[i] ? str_copy(arena, *strings[i]) : NULL;
}

static void make_plan(void *context)
{
    struct call *call = context;
    struct arena *arena = &call->arena;
    struct plan *plan = &call->plan;
    const struct link_map *caller = real_map_at(call->return_address);
    if (live_namespace_of(caller) != LM_ID_BASE)
        return;
    call->live = live_describe(arena, call->start, caller, call->carrier.space == LM_ID_NEWLM);
    if (!call->live)
        return;
    struct resolver *resolver = &call->live->resolver;
    bool detailed = call->start->settings.level >= LOG_CUDA;
    if (detailed)
        note_libraries_at_start(call);
    *plan = call->hands_off ? plan_predict(resolver, call->live->caller, call->name,
                                           call->carrier.flags & RTLD_NOLOAD)
                            : plan_open(resolver, call->live->caller, call->name);
    if (detailed || call->start->settings.json)
        plan_add_releases(resolver, plan);
    LIST_EACH (struct step, step, plan->steps)
        detach(arena, &step->decision);
    LIST_EACH (struct decision, decision, call->at_start)
        detach(arena, decision);
    if (call->start->settings.mode == MODE_REPAIR)
        carry_prepare(&call->carrier, resolver->process, plan);
    if (plan->blocked)
        plan->path = path_join(arena, BLOCKED_DIR, path_base(plan->blocked));
    else if (plan->path)
        plan->path = str_copy(arena, plan->path);
    call->planned = true;
}

static void make_plan_locked(void *context)
{
    struct call *call = context;
    arena_guard(&call->arena, make_plan, call);
    live_done();
}

static const char *event_name(const struct call *call)
{
    return call->carrier.function == REAL_DLOPEN ? "dlopen" : "dlmopen";
}

static void log_plan(const struct call *call, bool predicted)
{
    const struct resolver *resolver = &call->live->resolver;
    static atomic_flag errors_told = ATOMIC_FLAG_INIT;
    if (resolver->rules->errors.count && !atomic_flag_test_and_set(&errors_told))
        LIST_EACH (const char, text, resolver->rules->errors)
            log_notice(text);
    LIST_EACH (const char, text, resolver->warnings)
        log_notice(text);
    LIST_EACH (const struct decision, decision, call->at_start)
        log_decision("needed", decision, false);
    LIST_EACH (const struct step, step, call->plan.steps) {
        const struct decision *decision = &step->decision;
        if (!decision->needed)
            hook_logged = log_decision(event_name(call), decision, predicted);
        else if (!step->found.loaded || decision->certain)
            log_decision("needed", decision, predicted || !decision_changes(decision));
    }
}

/* glibc ignores the caller of such a call, so making it ourselves is exact and shows the result. */
static bool is_worth_watching(const struct call *call, const struct decision *decision)
{
    return call->start->settings.level >= (decision->cuda ? LOG_CUDA : LOG_LIBS) &&
           strchr(call->name, '/') && !strchr(call->name, '$') &&
           !(call->carrier.flags & RTLD_NOLOAD) && !decision_changes(decision);
}

static struct outcome act(struct call *call)
{
    struct plan *plan = &call->plan;
    struct decision *decision = &((struct step *)plan->steps.items[0])->decision;
    struct outcome outcome = pass_on(call->carrier.function);
    int error_before = errno;
    if (plan->path && call->start->settings.mode == MODE_REPAIR) {
        void *handle = plan->blocked ? carry_open(&call->carrier, plan->path, call->carrier.flags)
                                     : carry_out(&call->carrier, &call->arena, plan);
        carry_release(&call->carrier);
        if (handle || plan->blocked)
            outcome = (struct outcome){.result = handle};
        else
            errno = error_before;
    } else if (is_worth_watching(call, decision)) {
        outcome =
            (struct outcome){.result = carry_open(&call->carrier, call->name, call->carrier.flags)};
        if (!outcome.result && decision->action == ACTION_KEEP)
            decision->action = ACTION_FAILED;
    }
    log_plan(call, outcome.jump != NULL);
    return outcome;
}

/* For a call that needs no plan, or for which none could be made. */
static struct outcome pass_on_and_log(struct call *call)
{
    const char *name = call->name;
    const struct link_map *caller = real_map_at(call->return_address);
    struct outcome outcome = pass_on(call->carrier.function);
    struct decision decision = {.name = name ? name : "NULL",
                                .caller = caller && *caller->l_name ? caller->l_name
                                                                    : call->start->executed,
                                .via = name && *name ? "left to glibc" : "the program itself",
                                .cuda = name && catalogue_knows(name)};
    if (name && live_namespace_of(caller) == LM_ID_BASE && is_worth_watching(call, &decision)) {
        outcome = (struct outcome){.result = carry_open(&call->carrier, name, call->carrier.flags)};
        decision.action = outcome.result ? ACTION_KEEP : ACTION_FAILED;
        decision.path = decision.found = name;
        decision.via = "named by path";
    }
    hook_logged = log_decision(event_name(call), &decision, outcome.jump != NULL);
    return outcome;
}

/* Apart from the quick checks, so that those need little stack. */
__attribute__((noinline)) static struct outcome examine(struct call call,
                                                        const struct plain_query *query)
{
    Lmid_t space = call.carrier.space;
    bool plain_path = call.hands_off && S_ISREG(query->status.st_mode);
    if (call.name && *call.name && !plain_path && (space == LM_ID_BASE || space == LM_ID_NEWLM))
        real_run_locked(make_plan_locked, &call);
    if (call.planned)
        plain_learn(query, call.plan.plain && space == LM_ID_BASE,
                    !call.live->resolver.rules->rules.count);
    else
        carry_release(&call.carrier);
    struct outcome outcome = call.planned ? act(&call) : pass_on_and_log(&call);
    arena_release(&call.arena);
    return outcome;
}

static struct outcome open_hook(enum real_function function, Lmid_t space, const char *name,
                                int flags, const void *caller)
{
    const struct start *start = start_get();
    if (!start || !real_function(function))
        return pass_on(function);
    struct plain_query query = {0};
    bool loads = name && !(flags & RTLD_NOLOAD) && (flags & RTLD_BINDING_MASK);
    bool hands_off = !loads || (space == LM_ID_BASE && plain_ask(&query, name, caller));
    bool logged = start->settings.level >= LOG_LIBS ||
                  (start->settings.level == LOG_CUDA && !loads && name && catalogue_knows(name));
    hook_logged = false;
    if (hands_off && !logged)
        return pass_on(function);
    return examine(
        (struct call){start, {function, space, flags, {0}}, name, caller, .hands_off = hands_off},
        &query);
}

struct outcome hook_dlopen(const char *name, int flags, void *unused, const void *caller)
{
    (void)unused;
    return open_hook(REAL_DLOPEN, LM_ID_BASE, name, flags, caller);
}

struct outcome hook_dlmopen(Lmid_t space, const char *name, int flags, const void *caller)
{
    return open_hook(REAL_DLMOPEN, space, name, flags, caller);
}
