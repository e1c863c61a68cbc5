/* Applying the user's rules to a lookup. */
#pragma once

#include "policy/step.h"

/* Returns false if the rule cannot be followed, so that the default policy applies. */
bool obey_rule(struct resolver *resolver, struct step *step);

/* Libraries not of CUDA are looked for only where a search rule says, and only by their exact name.
 */
void obey_search_rules(struct resolver *resolver, struct step *step);
