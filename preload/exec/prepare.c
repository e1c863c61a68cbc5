#include "exec/prepare.h"

#include "exec/lending.h"
#include "exec/preload_list.h"
#include "exec/trace.h"
#include "loader/generated.h"
#include "log/words.h"

enum {
    MAX_PRELOADS = 120 * 1024 /* the kernel takes 128 KiB for one variable */
};

static bool concerns_us(const struct plan *plan)
{
    LIST_EACH (const struct lookup, lookup, plan->lookups)
        if (lookup->decision.cuda || decision_changes(&lookup->decision))
            return true;
    return plan->steps.count > 0;
}

/* True if the lock has answered every search, but for sound ones that are left to the loader. */
static bool is_all_pinned(const struct plan *plan)
{
    LIST_EACH (const struct lookup, lookup, plan->lookups) {
        enum via via = lookup->found.entry.via;
        if (lookup->decision.fault || decision_changes(&lookup->decision) ||
            (via != VIA_LOCK && via != VIA_LOADED && via != VIA_PATH &&
             lookup->request.requester != plan->root))
            return false;
    }
    return plan->complete && plan->steps.count;
}

static void plan_with_pins(struct preparation *preparation)
{
    pins_attach(&preparation->pins, preparation->launch->resolver.process, &preparation->notices);
    preparation->plan = launch_plan(preparation->launch);
}

/* The model of the usual loader is good enough to leave a sound program alone. */
static bool is_sound(const struct preparation *preparation)
{
    const struct launch *launch = preparation->launch;
    LIST_EACH (const struct lookup, lookup, preparation->plan.lookups)
        if (lookup->decision.fault || lookup->decision.rule)
            return false;
    return preparation->plan.complete && !preparation->plan.steps.count &&
           launch->resolver.process->machine == &launch->launcher->machine;
}

/* The model is no proof, so a plan that changes anything is made again on the loader's own word. */
static void make_plan(struct preparation *preparation)
{
    struct launch *launch = preparation->launch;
    plan_with_pins(preparation);
    if (is_sound(preparation) || is_all_pinned(&preparation->plan))
        return;
    launch = launch_new(launch->launcher, launch->command, launch->argument);
    trace_attach(trace_run(launch, launch->launcher->environment->entries, false), launch);
    preparation->launch = launch;
    plan_with_pins(preparation);
}

/* Returns false if an alias cannot be made. */
static bool list_files(struct preparation *preparation)
{
    struct machine *machine = preparation->launch->resolver.process->machine;
    struct arena *arena = machine->arena;
    const char *loader = machine_file(machine, machine->loader)->links.soname;
    LIST_EACH (const struct step, step, preparation->plan.steps) {
        /* The loader is there already, and by another path it would be loaded again. */
        if (step->kind == STEP_LIST && !str_equal(step->name, loader))
            list_add(arena, &preparation->files, step->file);
        if (step->kind != STEP_ALIAS)
            continue;
        struct generated *alias = ARENA_NEW(arena, struct generated);
        *alias = generated_alias(machine, step->name, step->file, (struct list){0},
                                 preparation->launch->launcher->environment->is_spawned
                                     ? GENERATED_IN_SPAWNED
                                     : GENERATED_AFTER_EXEC);
        if (!alias->path)
            return false;
        list_add(arena, &preparation->aliases, alias);
        list_add(arena, &preparation->files, alias->path);
    }
    return true;
}

/* A program that starts by itself must still start. Returns the loader's new complaint, or NULL. */
static const char *new_complaint(const struct preparation *preparation)
{
    struct arena *arena = preparation->launch->launcher->arena;
    const struct environment *environment = preparation->launch->launcher->environment;
    const char *value = preload_list_make(arena, environment, preparation->files, true).value;
    const struct trace *after =
        trace_run(preparation->launch,
                  environment_with(arena, environment->entries, "LD_PRELOAD", value), true);
    if (!after || !after->complaints.count)
        return NULL;
    const struct trace *before = trace_run(preparation->launch, environment->entries, true);
    LIST_EACH (const char, complaint, after->complaints)
        if (!strstr(complaint, "no version information") && before && !before->complaints.count)
            return complaint;
    return NULL;
}

static void carry_out(struct preparation *preparation)
{
    struct arena *arena = preparation->launch->launcher->arena;
    struct plan *plan = &preparation->plan;
    const char *complaint;
    if (!list_files(preparation))
        plan->veto = REASON(arena, REASON_NO_SCRATCH_FILE);
    else if (strlen(str_join(arena, preparation->files, ":", SIZE_MAX)) > MAX_PRELOADS)
        plan->veto = REASON(arena, REASON_WOULD_NOT_START,
                            .other = "its libraries' paths are over the limit of 120 KiB");
    else if (preparation->files.count && !plan->fails_anyway &&
             (!is_all_pinned(plan) || preparation->notices.count) &&
             (complaint = new_complaint(preparation)))
        plan->veto = REASON(arena, REASON_WOULD_NOT_START, .other = complaint);
    if (!plan->veto)
        return;
    prepare_abandon(preparation);
    preparation->files.count = preparation->aliases.count = 0;
}

/* A plan that cannot be carried out with the lock may still be without it. */
static void give_up_the_lock(struct preparation *preparation)
{
    struct launch *launch = preparation->launch;
    struct buf cause = {.arena = preparation->launch->launcher->arena};
    words_reason(&cause, preparation->plan.veto);
    notice_add(cause.arena, &preparation->notices, preparation->pins.lock, buf_finish(&cause),
               preparation->pins.strict ? PINS_REFUSED : "the program starts without the lock");
    if (preparation->pins.strict)
        return;
    *preparation = (struct preparation){
        .launch = launch_new(launch->launcher, launch->command, launch->argument),
        .notices = preparation->notices};
    make_plan(preparation);
    carry_out(preparation);
}

/* The first notice for which a strict lock refuses the program; or NULL. */
static const struct notice *refused_notice(const struct preparation *preparation)
{
    LIST_EACH (const struct notice, notice, preparation->notices)
        if (str_equal(notice->effect, PINS_REFUSED) ||
            (preparation->pins.strict && preparation->pins.error))
            return notice;
    return NULL;
}

/* Why the program must not start; or NULL. */
static const char *refusal(const struct preparation *preparation)
{
    struct arena *arena = preparation->launch->launcher->arena;
    const struct step *failure = plan_step(&preparation->plan, STEP_FAIL);
    const struct notice *notice = refused_notice(preparation);
    if (notice)
        return str_printf(arena, "is not started, as the lock is strict: %s: %s", notice->subject,
                          notice->cause);
    return failure ? str_printf(arena, "needs %s, which a rule blocks", failure->name) : NULL;
}

const struct preparation *prepare_program(struct launch *launch)
{
    struct arena *arena = launch->launcher->arena;
    const struct environment *environment = launch->launcher->environment;
    const struct settings *settings = &environment->settings;
    struct preparation *preparation = ARENA_NEW(arena, struct preparation);
    preparation->launch = launch;
    if (!launch->obstacle && launch->program.file->state == ELF_VALID &&
        settings->mode != MODE_OFF) {
        if (settings->has_lockfile)
            preparation->pins = pins_load(arena, launch->resolver.process, settings->strict);
        make_plan(preparation);
        pins_vouch(&preparation->pins, preparation->launch->resolver.process, &preparation->plan,
                   &preparation->notices);
    }
    if (settings->mode == MODE_REPAIR)
        carry_out(preparation);
    if (preparation->plan.veto && preparation->pins.has_program)
        give_up_the_lock(preparation);
    preparation->described = log_describe(settings, preparation->launch->resolver.process);
    preparation->refusal = settings->mode == MODE_REPAIR ? refusal(preparation) : NULL;
    /* A healthy child tells for itself what came with it, unless the library is lent to it. */
    if (environment->is_a_childs && is_sound(preparation) && !settings->strict &&
        lending_is_needless(environment->entries, environment->library))
        preparation->plan.lookups.count = 0;
    if (preparation->refusal)
        return preparation;
    preparation->is_personal = concerns_us(&preparation->plan) || settings->strict;
    struct preload_list list =
        preload_list_make(arena, environment, preparation->files, preparation->is_personal);
    preparation->unusable = list.unusable;
    if (list.value)
        preparation->entries =
            lending_hand_over(arena, environment->entries, list.value,
                              launch->command ? launch->command : "", launch->program.file->path);
    return preparation;
}

void prepare_log(const struct preparation *preparation, struct log *log)
{
    if (!refused_notice(preparation)) {
        log_notices(log, preparation->notices);
        LIST_EACH (const struct lookup, lookup, preparation->plan.lookups)
            if (plan_tells(lookup))
                log_lookup(log, EVENT_NEEDED, &lookup->decision,
                           plan_outcome(&preparation->plan, lookup), preparation->described);
    }
    if (preparation->refusal)
        log_complain(log, preparation->launch->program.file->path, preparation->refusal);
    if (preparation->unusable)
        log_complain(log, preparation->unusable,
                     "has a space, a colon or a dollar sign, which LD_PRELOAD cannot hold, and no "
                     "link to it can be made under XDG_RUNTIME_DIR or /tmp; move it");
}

void prepare_abandon(const struct preparation *preparation)
{
    LIST_EACH (const struct generated, alias, preparation->aliases)
        generated_remove(alias);
}
