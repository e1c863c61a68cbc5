#include "policy/plan.h"

#include "loader/walk.h"
#include "policy/fault.h"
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

static void add_step(struct planner *planner, enum step_kind kind, const char *operand)
{
    struct arena *arena = planner->resolver->arena;
    struct step *step = ARENA_NEW(arena, struct step);
    *step = (struct step){kind, str_copy(arena, operand)};
    list_add(arena, &planner->plan.steps, step);
}

static void add_demand(struct planner *planner, const char *name, struct object *user)
{
    LIST_EACH (const struct demand, demand, planner->demands)
        if (str_equal(demand->name, name) && str_equal(demand->user->path, user->path))
            return;
    struct demand *demand = ARENA_NEW(planner->resolver->arena, struct demand);
    *demand = (struct demand){name, user};
    list_add(planner->resolver->arena, &planner->demands, demand);
    planner->again = true;
}

/* Decides the request, and puts what is to load in `found`. */
static const struct lookup *decide(struct planner *planner, const struct request *request,
                                   struct found *found)
{
    const struct lookup *lookup = lookup_decide(planner->resolver, request, found);
    list_add(planner->resolver->arena, &planner->plan.lookups, lookup);
    if (decision_changes(&lookup->decision))
        *found = (struct found){.file = lookup_replacement(planner->resolver, lookup)};
    return lookup;
}

static void decide_dependency(void *context, struct object *user, const char *name,
                              struct found *found)
{
    struct planner *planner = context;
    struct resolver *resolver = planner->resolver;
    if (found->loaded && !resolver->rules->rules.count && !catalogue_knows(name))
        return;
    struct request request = request_new(resolver, user, name, true);
    LIST_EACH (const struct demand, demand, planner->demands)
        if (!found->loaded && str_equal(demand->name, name))
            list_add(resolver->arena, &request.users, demand->user);
    const struct reason *fault = decide(planner, &request, found)->decision.fault;
    if (found->loaded && !found->loaded->resident &&
        (reason_is(fault, REASON_SYMBOLS) || reason_is_family(fault)))
        add_demand(planner, name, user);
}

/* Walks again whenever a later user objects to an earlier choice. */
static bool walk_until_settled(struct planner *planner, size_t first)
{
    struct process *process = planner->resolver->process;
    size_t objects = process->objects.count;
    size_t lookups = planner->plan.lookups.count;
    for (int round = 1;; round++) {
        planner->again = false;
        bool complete = walk_dependencies(process, first, decide_dependency, planner);
        if (!planner->again || round == MAX_ROUNDS)
            return complete;
        process->objects.count = objects;
        planner->plan.lookups.count = lookups;
    }
}

/* An object that was not yet walked may define what seemed to be lacking. */
static void drop_false_alarms(struct planner *planner)
{
    struct resolver *resolver = planner->resolver;
    struct list lookups = planner->plan.lookups;
    for (size_t i = 0; i < lookups.count; i++) {
        const struct lookup *lookup = lookups.items[i];
        if (reason_is(lookup->decision.fault, REASON_SYMBOLS) &&
            !decision_changes(&lookup->decision) &&
            !fault_of_choice(resolver, &lookup->request, &lookup->found))
            lookups.items[i] =
                (void *)lookup_leave(resolver, &lookup->request, &lookup->found, BASIS_NONE);
    }
}

static const struct lookup *first_obstacle(struct list lookups)
{
    LIST_EACH (const struct lookup, lookup, lookups) {
        const struct found *found = &lookup->found;
        if (!decision_changes(&lookup->decision) && !found->loaded &&
            (!found->file || !elf_is_library(found->file)))
            return lookup;
    }
    return NULL;
}

static void plan_dependencies(struct planner *planner, size_t first)
{
    struct plan *plan = &planner->plan;
    plan->complete = walk_until_settled(planner, first);
    drop_false_alarms(planner);
    plan->obstacle = plan->complete ? NULL : first_obstacle(plan->lookups);
    LIST_EACH (const struct lookup, lookup, plan->lookups) {
        if (lookup->decision.answer.action == ACTION_BLOCK) {
            add_step(planner, STEP_FAIL, lookup->decision.name);
            return;
        }
    }
    struct list preloads = plan->complete
                               ? order_preloads(planner->resolver, plan->root, plan->lookups)
                               : (struct list){0};
    LIST_EACH (const char, path, preloads)
        add_step(planner, STEP_PRELOAD, path);
}

/* Looks through loaded objects too: they may be unloaded before the next call. */
static bool is_plain(const struct planner *planner)
{
    struct resolver *resolver = planner->resolver;
    LIST_EACH (const struct lookup, lookup, planner->plan.lookups)
        if (lookup->decision.cuda || lookup->decision.rule || decision_changes(&lookup->decision))
            return false;
    /* What is loaded now may need a search rule once it is not. */
    const struct lookup *request = planner->plan.lookups.items[0];
    if (request->found.loaded)
        LIST_EACH (const struct rule, rule, resolver->rules->rules)
            if (rule->verb == RULE_SEARCH)
                return false;
    struct list closure = list_of(resolver->arena, planner->plan.root);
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
    struct request request = request_new(resolver, requester, name, false);
    struct found found = search_find(process, requester, name);
    const struct decision *decision = &decide(&planner, &request, &found)->decision;
    const char *redirected = decision->answer.file.path;
    size_t first = process->objects.count;
    plan->root = walk_admit(process, NULL, redirected ? redirected : name, &found);
    plan_dependencies(&planner, first);
    if (plan->complete && plan->root && (redirected || plan->steps.count))
        add_step(&planner, STEP_OPEN, decision_file(decision).path);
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
    struct request request = request_new(resolver, requester, name, false);
    struct found found = search_find(resolver->process, requester, name);
    if (loaded_only && !found.loaded)
        found = (struct found){0};
    const struct lookup *lookup =
        lookup_leave(resolver, &request, &found, loaded_only ? BASIS_NOLOAD : BASIS_NONE);
    return (struct plan){.lookups = list_of(resolver->arena, lookup), .complete = true};
}

struct list plan_operands(struct arena *arena, const struct plan *plan, enum step_kind kind)
{
    struct list operands = {0};
    LIST_EACH (const struct step, step, plan->steps)
        if (step->kind == kind)
            list_add(arena, &operands, step->operand);
    return operands;
}

struct outcome plan_outcome(const struct plan *plan, const struct lookup *lookup)
{
    if (plan->complete || lookup->decision.answer.action != ACTION_REDIRECT)
        return (struct outcome){.predicted = true};
    /* On a machine without a GPU, plugins that need the driver fail as a matter of course. */
    const struct lookup *obstacle = plan->obstacle;
    return (struct outcome){.result = RESULT_WITHDRAWN,
                            .predicted = true,
                            .obstacle = obstacle ? &obstacle->decision : NULL,
                            .routine =
                                obstacle && catalogue_is(&obstacle->request.wanted, ROW_DRIVER)};
}

struct list plan_at_start(struct resolver *resolver)
{
    struct process *process = resolver->process;
    struct list lookups = {0};
    LIST_EACH (struct object, object, process->objects) {
        if (!library_of(resolver->inventory, object))
            continue;
        struct object *parent = process_parent(process, object);
        const char *name = object->links.soname ? object->links.soname : path_base(object->path);
        struct request request =
            request_new(resolver, parent ? parent : process->program, name, true);
        struct found found = {.entry.via = VIA_START, .file = process_file(process, object)};
        list_add(resolver->arena, &lookups, lookup_leave(resolver, &request, &found, BASIS_NONE));
    }
    return lookups;
}
