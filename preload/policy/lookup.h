/* The policy for one name: the user's rules, then glibc's choice, then ours. */
#pragma once

#include "policy/step.h"

struct request decide_request(struct resolver *resolver, struct object *requester, const char *name,
                              bool needed);

struct step *decide(struct resolver *resolver, const struct request *request,
                    const struct found *found);

/* The step that leaves the matter to glibc. */
struct step *decide_nothing(struct resolver *resolver, const struct request *request,
                            const struct found *found);

/* What is wrong with glibc's choice. `decide` does not ask where a rule settles the matter. */
struct flaw decide_flaw(struct resolver *resolver, const struct step *step);
