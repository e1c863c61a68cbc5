#include "policy/override.h"

#include "base/path.h"
#include "places/places.h"
#include "policy/candidate.h"

/* Returns why the rule's target cannot be used, or NULL. */
static const char *follow_redirect(struct resolver *resolver, struct step *step)
{
    struct arena *arena = resolver->arena;
    const struct request *request = &step->request;
    const char *name = path_base(request->name);
    const char *path = places_expand(resolver, request->requester, step->rule->target, name);
    if (!path)
        return str_printf(arena, "%s leads nowhere in this process", step->rule->target);
    struct elf_file *file = machine_file(resolver->process->machine,
                                         path_is_dir(path) ? path_join(arena, path, name) : path);
    const struct object *loaded = step->found.loaded;
    if (elf_same_file(loaded ? process_file(resolver->process, loaded) : step->found.file, file))
        return NULL;
    const char *why = fit_any_library(resolver, request, file);
    if (!why && loaded && request->needed)
        why = str_printf(arena, "%s is already loaded", loaded->path);
    if (why)
        return str_printf(arena, "%s: %s", file->path, why);
    step_redirect(resolver, step, file, str_printf(arena, "by the rule at %s", step->rule->place));
    return NULL;
}

bool obey_rule(struct resolver *resolver, struct step *step)
{
    struct arena *arena = resolver->arena;
    const struct rule *rule = step->rule;
    const char *why = NULL;
    if (rule->verb == RULE_REDIRECT)
        why = follow_redirect(resolver, step);
    else if (rule->verb == RULE_BLOCK && !(step->request.needed && step->found.loaded))
        step_block(resolver, step, str_printf(arena, "by the rule at %s", rule->place));
    else
        step_explain(arena, step, str_printf(arena, "left alone by the rule at %s", rule->place));
    if (!why)
        return true;
    step->decision.fault = FAULT_RULE;
    step->decision.certain = true;
    step_explain(arena, step, str_printf(arena, "the rule at %s is skipped: %s", rule->place, why));
    return false;
}

void obey_search_rules(struct resolver *resolver, struct step *step)
{
    struct arena *arena = resolver->arena;
    const struct request *request = &step->request;
    LIST_EACH (const struct rule, rule, resolver->rules->rules) {
        if (rule->verb != RULE_SEARCH || !rule_applies_to(rule, request->requester->path))
            continue;
        const char *dir = places_expand(resolver, request->requester, rule->target, request->name);
        struct elf_file *file = machine_file(resolver->process->machine,
                                             dir ? path_join(arena, dir, request->name) : "");
        const char *why = fit_any_library(resolver, request, file);
        if (!why) {
            step_redirect(resolver, step, file, str_printf(arena, "found through %s", rule->place));
            return;
        }
        if (file->state != ELF_ABSENT)
            rejection_add(arena, &step->decision.rejected, file->path, why);
    }
}
