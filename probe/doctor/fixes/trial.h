/* The steps of a fix as changes to the facts, so that the checks can judge it before it is printed.
 */
#pragma once

#include "doctor/facts/facts.h"
#include "doctor/fixes/fix.h"

/* True unless the finding has only advice. */
bool trial_has_steps(const struct finding *finding);

/* What the findings' steps would do together. NULL if that cannot be known. */
struct changes *trial_changes(struct facts *facts, struct list findings);

/* Turns the finding's steps into advice, under a sentence that says why. */
void trial_withhold(struct finding *finding, const char *why);
