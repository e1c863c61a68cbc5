/* The policy for one name: the user's rules, then glibc's choice, then ours. */
#pragma once

#include "resolve/judge.h"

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

struct request decide_request(struct resolver *resolver, struct object *requester, const char *name,
                              bool needed);

struct step *decide(struct resolver *resolver, const struct request *request,
                    const struct found *found);

/* The step that leaves the matter to glibc. */
struct step *decide_nothing(struct resolver *resolver, const struct request *request,
                            const struct found *found);

/* What is wrong with glibc's choice. `decide` does not ask where a rule settles the matter. */
struct flaw decide_flaw(struct resolver *resolver, const struct step *step);

/* Turns a repair into a report, giving the cause. */
void decide_withdraw(struct arena *arena, struct step *step, const char *cause);
