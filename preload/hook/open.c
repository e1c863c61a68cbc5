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

struct call {
    const struct start *start;
    struct execution execution;
    const char *name;
    const void *return_address;

    bool hands_off; /* only predict, for the log */
    struct arena arena;
    struct snapshot *snapshot;
    struct plan plan;
    struct list at_start; /* struct lookup, for the CUDA libraries that came with the program */
    bool planned;
};

static void note_libraries_at_start(struct call *call)
{
    static bool noted;
    if (!noted)
        call->at_start = plan_at_start(&call->snapshot->resolver);
    noted = true;
}

static void make_plan(void *context)
{
    struct call *call = context;
    const struct link_map *caller = real_map_at(call->return_address);
    if (snapshot_namespace_of(caller) != LM_ID_BASE)
        return;
    call->snapshot =
        snapshot_take(&call->arena, call->start, caller, call->execution.space == LM_ID_NEWLM);
    if (!call->snapshot)
        return;
    struct resolver *resolver = &call->snapshot->resolver;
    if (call->start->settings.level >= LOG_CUDA)
        note_libraries_at_start(call);
    call->plan = call->hands_off ? plan_predict(resolver, call->snapshot->caller, call->name,
                                                call->execution.flags & RTLD_NOLOAD)
                                 : plan_open(resolver, call->snapshot->caller, call->name);
    if (call->start->settings.mode == MODE_REPAIR)
        execute_prepare(&call->execution, resolver->process, &call->plan);
    call->planned = true;
}

static void make_plan_locked(void *context)
{
    struct call *call = context;
    arena_guard(&call->arena, make_plan, call);
    snapshot_done();
}

static enum event_kind event_kind(const struct call *call)
{
    return call->execution.function == REAL_DLOPEN ? EVENT_DLOPEN : EVENT_DLMOPEN;
}

/* `actual` is what came of the call as a whole. */
static void log_plan(const struct call *call, struct outcome actual)
{
    static atomic_flag errors_told = ATOMIC_FLAG_INIT;
    struct list errors = call->snapshot->resolver.rules->errors;
    if (errors.count && !atomic_flag_test_and_set(&errors_told))
        log_notices(errors);
    log_notices(call->snapshot->notices);
    LIST_EACH (const struct lookup, lookup, call->at_start)
        log_lookup(EVENT_NEEDED, &lookup->decision, (struct outcome){0});
    LIST_EACH (const struct lookup, lookup, call->plan.lookups) {
        const struct decision *decision = &lookup->decision;
        struct outcome outcome = plan_outcome(&call->plan, lookup);
        if (!outcome.result && (decision_changes(decision) || !(decision->needed || actual.error)))
            outcome = actual;
        if (!decision->needed)
            hook_logged = log_lookup(event_kind(call), decision, outcome);
        else if (plan_tells(lookup))
            log_lookup(EVENT_NEEDED, decision, outcome);
    }
}

/* glibc ignores the caller of such a call, so making it ourselves is exact and shows the result. */
static bool is_worth_watching(const struct call *call, const struct decision *decision)
{
    return call->start->settings.level >= (decision->cuda ? LOG_CUDA : LOG_LIBS) &&
           strchr(call->name, '/') && !strchr(call->name, '$') &&
           !(call->execution.flags & RTLD_NOLOAD) && !decision_changes(decision);
}

/* Leaves the call as it is, and learns its outcome where the log wants that and can have it. */
static struct reply leave_alone(struct call *call, const struct decision *decision,
                                struct outcome *outcome)
{
    *outcome = (struct outcome){.predicted = !is_worth_watching(call, decision)};
    if (outcome->predicted)
        return pass_on(call->execution.function);
    void *handle = execute_open(&call->execution, call->name, call->execution.flags);
    outcome->result = handle ? RESULT_AS_DECIDED : RESULT_FAILED;
    return (struct reply){.result = handle};
}

/* If the repair fails, the original call is made. */
static struct reply repair(struct call *call, struct outcome *outcome)
{
    struct buf error = {.arena = &call->arena};
    int errno_before = errno;
    struct reply reply = {.result = execute_plan(&call->execution)};
    if (!reply.result && !call->execution.blocked) {
        buf_printf(&error, "%s", ((const char *(*)(void))real_function(REAL_DLERROR))());
        *outcome = (struct outcome){RESULT_FAILED, true, .error = error.failed ? "" : error.text};
        reply = pass_on(call->execution.function);
    }
    execute_release(&call->execution);
    if (reply.jump)
        errno = errno_before;
    return reply;
}

static struct reply act(struct call *call)
{
    const struct lookup *request = call->plan.lookups.items[0];
    struct outcome outcome = {0};
    struct reply reply = call->execution.path ? repair(call, &outcome)
                                              : leave_alone(call, &request->decision, &outcome);
    log_plan(call, outcome);
    return reply;
}

/* For a call that needs no plan, or for which none could be made. */
static struct reply pass_on_and_log(struct call *call)
{
    const char *name = call->name;
    const struct link_map *caller = real_map_at(call->return_address);
    struct reply reply = pass_on(call->execution.function);
    struct outcome outcome = {.predicted = true};
    struct decision decision = {.name = name ? name : "NULL",
                                .caller = caller && *caller->l_name ? caller->l_name
                                                                    : call->start->executed,
                                .cuda = name && catalogue_knows(name),
                                .found.via = name && *name ? VIA_UNKNOWN : VIA_PROGRAM};
    if (name && snapshot_namespace_of(caller) == LM_ID_BASE)
        reply = leave_alone(call, &decision, &outcome);
    if (!outcome.predicted)
        decision.found = (struct loader_choice){.file.path = name, .via = VIA_PATH};
    hook_logged = log_lookup(event_kind(call), &decision, outcome);
    return reply;
}

/* Apart from the quick checks, so that those need little stack. */
__attribute__((noinline)) static struct reply examine(struct call call,
                                                      const struct bypass_query *query)
{
    Lmid_t space = call.execution.space;
    bool plain_path = call.hands_off && S_ISREG(query->status.st_mode);
    if (call.name && *call.name && !plain_path && (space == LM_ID_BASE || space == LM_ID_NEWLM))
        real_run_locked(make_plan_locked, &call);
    if (call.planned)
        bypass_learn(query, call.plan.plain && !call.execution.path && space == LM_ID_BASE,
                     !call.snapshot->resolver.rules->rules.count);
    else
        execute_release(&call.execution);
    struct reply reply = call.planned ? act(&call) : pass_on_and_log(&call);
    arena_release(&call.arena);
    return reply;
}

static struct reply open_hook(enum real_function function, Lmid_t space, const char *name,
                              int flags, const void *caller)
{
    const struct start *start = start_get();
    if (!start || !real_function(function))
        return pass_on(function);
    struct bypass_query query = {0};
    bool loads = name && !(flags & RTLD_NOLOAD) && (flags & RTLD_BINDING_MASK);
    bool hands_off = !loads || (space == LM_ID_BASE && bypass_applies(&query, name, caller));
    bool logged = start->settings.level >= LOG_LIBS ||
                  (start->settings.level == LOG_CUDA && !loads && name && catalogue_knows(name));
    hook_logged = false;
    if (hands_off && !logged)
        return pass_on(function);
    return examine((struct call){start,
                                 {.function = function, .space = space, .flags = flags},
                                 name,
                                 caller,
                                 .hands_off = hands_off},
                   &query);
}

struct reply hook_dlopen(const char *name, int flags, void *unused, const void *caller)
{
    (void)unused;
    return open_hook(REAL_DLOPEN, LM_ID_BASE, name, flags, caller);
}

struct reply hook_dlmopen(Lmid_t space, const char *name, int flags, const void *caller)
{
    return open_hook(REAL_DLMOPEN, space, name, flags, caller);
}
