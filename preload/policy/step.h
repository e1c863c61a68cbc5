/* One lookup in a plan. */
#pragma once

#include "policy/fault.h"

/* A decision with what it was made from. */
struct step {
    struct request request;
    struct found found; /* glibc's choice */
    struct flaw flaw;
    const struct rule *rule;
    bool ambiguous;
    struct elf_file *replacement; /* for a redirect */
    struct elf_file *withdrawn;   /* the replacement, had the load been able to succeed */
    struct decision decision;
};

/* Each adds a clause to the decision's reason. */
void step_explain(struct arena *arena, struct step *step, const char *clause);
void step_redirect(struct resolver *resolver, struct step *step, struct elf_file *file,
                   const char *place);
void step_block(struct resolver *resolver, struct step *step, const char *why);

/* Turns a repair into a report, giving the cause. */
void step_withdraw(struct arena *arena, struct step *step, const char *cause);
