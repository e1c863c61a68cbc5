/* A fix is tried before it is printed: the finding must go, and none may come. */
#pragma once

#include "doctor/report.h"
#include "doctor/steps.h"

/* Gathers the facts anew, from the same inputs, and runs the checks. */
typedef const struct report *trial_examiner(const void *context, const struct facts *before,
                                            struct after_steps after);

/* Turns the steps that fail that test, or cannot be put to it, into advice. */
void trial_try_fixes(struct report *report, bool with_notes, trial_examiner *examine,
                     const void *context);
