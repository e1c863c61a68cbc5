#include "policy/plan.h"

#include "base/path.h"
#include "loader/walk.h"
#include "policy/order.h"

enum {
    MAX_ROUNDS = 16
};

/* A user, met late in a walk, for whom the copy chosen earlier is wrong. */
struct demand {
    const char *name;
    struct object *user;
};

struct planner {
    struct resolver *resolver;
    struct plan plan;
    struct list demands;
    bool again;
};

static bool is_demanded(const struct planner *planner, const char *name, const struct object *user)
{
    LIST_EACH (const struct demand, demand, planner->demands)
        if (str_equal(demand->name, name) && str_equal(demand->user->path, user->path))
            return true;
    return false;
}

static void take_step(struct planner *planner, struct step *step, struct found *found)
{
    list_add(planner->resolver->arena, &planner->plan.steps, step);
    if (step->replacement)
        *found = (struct found){.entry.via = VIA_PATH, .file = step->replacement};
    if (step->decision.action == ACTION_BLOCK) {
        *found = (struct found){0};
        planner->plan.blocked = step->request.name;
    }
}

static void choose_dependency(void *context, struct object *user, const char *name,
                              struct found *found)
{
    struct planner *planner = context;
    struct resolver *resolver = planner->resolver;
    if (found->loaded && !resolver->rules->rules.count && !catalogue_knows(name))
        return;
    struct request request = decide_request(resolver, user, name, true);
    LIST_EACH (const struct demand, demand, planner->demands)
        if (!found->loaded && str_equal(demand->name, name))
            list_add(resolver->arena, &request.users, demand->user);
    struct step *step = decide(resolver, &request, found);
    bool avoidable = found->loaded && !found->loaded->resident &&
                     (step->flaw.fault == FAULT_SYMBOLS || step->flaw.fault == FAULT_FAMILY);
    if (avoidable && !is_demanded(planner, name, user)) {
        struct demand *demand = ARENA_NEW(resolver->arena, struct demand);
        *demand = (struct demand){name, user};
        list_add(resolver->arena, &planner->demands, demand);
        planner->again = true;
    }
    take_step(planner, step, found);
}

/* Walks again whenever a later user objects to an earlier choice. */
static bool walk_until_settled(struct planner *planner, size_t first)
{
    struct process *process = planner->resolver->process;
    size_t objects = process->objects.count;
    size_t steps = planner->plan.steps.count;
    for (int round = 1;; round++) {
        planner->again = false;
        bool complete = walk_dependencies(process, first, choose_dependency, planner);
        if (!planner->again || round == MAX_ROUNDS)
            return complete;
        process->objects.count = objects;
        planner->plan.steps.count = steps;
    }
}

/* An object that was not yet walked may define what seemed to be lacking. */
static void drop_false_alarms(struct planner *planner)
{
    LIST_EACH (struct step, step, planner->plan.steps) {
        struct decision *decision = &step->decision;
        if (step->flaw.fault != FAULT_SYMBOLS || step->replacement ||
            judge(planner->resolver, &step->request, copy_at(planner->resolver, decision->found))
                .fault)
            continue;
        step->flaw = (struct flaw){0};
        decision->fault = FAULT_NONE;
        decision->certain = false;
        decision->reason = NULL;
    }
}

/* The load fails whatever we do, so nothing is loaded for it and glibc's own error stands. */
static void withdraw_repairs(struct planner *planner)
{
    struct arena *arena = planner->resolver->arena;
    const struct step *obstacle = NULL;
    LIST_EACH (const struct step, step, planner->plan.steps) {
        enum fault fault = step->flaw.fault;
        bool stuck = step->decision.action == ACTION_MISSING || fault == FAULT_UNLOADABLE ||
                     (fault == FAULT_SCRIPT && !step->replacement);
        if (stuck && !obstacle)
            obstacle = step;
    }
    const char *cause =
        obstacle ? str_printf(arena, "%s needs %s, which cannot be loaded",
                              path_base(obstacle->decision.caller), obstacle->decision.name)
                 : "the load cannot succeed";
    /* On a machine without a GPU, plugins that need the driver fail as a matter of course. */
    bool routine = obstacle && catalogue_is(&obstacle->request.wanted, ROW_DRIVER);
    LIST_EACH (struct step, step, planner->plan.steps) {
        if (step->replacement) {
            step_withdraw(arena, step, cause);
            step->decision.certain = !routine;
        }
    }
}

static void plan_dependencies(struct planner *planner, size_t first)
{
    bool complete = walk_until_settled(planner, first);
    drop_false_alarms(planner);
    if (complete)
        planner->plan.preloads =
            schedule_preloads(planner->resolver->process, planner->plan.root, planner->plan.steps);
    else
        withdraw_repairs(planner);
}

/* Looks through loaded objects too: they may be unloaded before the next call. */
static bool is_plain(const struct planner *planner)
{
    struct resolver *resolver = planner->resolver;
    LIST_EACH (const struct step, step, planner->plan.steps)
        if (step->decision.cuda || step->rule || decision_changes(&step->decision))
            return false;
    /* What is loaded now may need a search rule once it is not. */
    const struct step *request = planner->plan.steps.items[0];
    if (request->found.loaded)
        LIST_EACH (const struct rule, rule, resolver->rules->rules)
            if (rule->verb == RULE_SEARCH)
                return false;
    struct list closure = {0};
    if (planner->plan.root)
        list_add(resolver->arena, &closure, planner->plan.root);
    LIST_EACH (const struct object, object, closure) {
        LIST_EACH (const char, name, object->links.needed) {
            if (catalogue_knows(name) || rules_match(resolver->rules, name, object->path))
                return false;
            const struct object *next = process_find_name(resolver->process, name);
            if (next && !list_has(closure, next))
                list_add(resolver->arena, &closure, next);
        }
    }
    return true;
}

struct plan plan_open(struct resolver *resolver, struct object *requester, const char *name)
{
    struct process *process = resolver->process;
    struct planner planner = {.resolver = resolver};
    struct plan *plan = &planner.plan;
    struct request request = decide_request(resolver, requester, name, false);
    struct found found = search_find(process, requester, name);
    struct step *step = decide(resolver, &request, &found);
    size_t first = process->objects.count;
    take_step(&planner, step, &found);
    plan->root =
        walk_admit(process, NULL, step->replacement ? step->replacement->path : name, &found);
    plan_dependencies(&planner, first);
    if (step->replacement || plan->preloads.count)
        plan->path = step->decision.path;
    plan->plain = is_plain(&planner);
    return *plan;
}

struct plan plan_program(struct resolver *resolver)
{
    struct planner planner = {.resolver = resolver, .plan.root = resolver->process->program};
    plan_dependencies(&planner, 0);
    return planner.plan;
}

struct plan plan_predict(struct resolver *resolver, struct object *requester, const char *name,
                         bool loaded_only)
{
    struct plan plan = {0};
    struct request request = decide_request(resolver, requester, name, false);
    struct found found = search_find(resolver->process, requester, name);
    if (loaded_only && !found.loaded)
        found = (struct found){0};
    struct step *step = decide_nothing(resolver, &request, &found);
    step->decision.reason = loaded_only ? "RTLD_NOLOAD" : NULL;
    list_add(resolver->arena, &plan.steps, step);
    return plan;
}

void plan_add_releases(struct resolver *resolver, const struct plan *plan)
{
    LIST_EACH (struct step, step, plan->steps)
        if (step->decision.cuda && step->decision.path)
            step->decision.release =
                copy_release_text(resolver, copy_at(resolver, step->decision.path));
}
