#include "policy/step.h"

void step_explain(struct arena *arena, struct step *step, const char *clause)
{
    const char *before = step->decision.reason;
    step->decision.reason = before ? str_printf(arena, "%s; %s", before, clause) : clause;
}

void step_redirect(struct resolver *resolver, struct step *step, struct elf_file *file,
                   const char *place)
{
    step->replacement = file;
    step->decision.action = ACTION_REDIRECT;
    step->decision.path = file->path;
    step_explain(resolver->arena, step, place);
}

void step_block(struct resolver *resolver, struct step *step, const char *why)
{
    step->decision.action = ACTION_BLOCK;
    step->decision.path = NULL;
    step_explain(resolver->arena, step, why);
}

void step_withdraw(struct arena *arena, struct step *step, const char *cause)
{
    struct decision *decision = &step->decision;
    step_explain(arena, step, str_printf(arena, "%s is not loaded, as %s", decision->path, cause));
    step->withdrawn = step->replacement;
    step->replacement = NULL;
    decision_undo(decision);
}
