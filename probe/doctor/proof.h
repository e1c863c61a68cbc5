/* A fix is tried before it is printed: the finding must go, and none may come. */
#pragma once

#include "doctor/fixes/trial.h"
#include "doctor/report.h"

/* Gathers the facts anew, as they would be after the changes, and runs the checks. */
typedef const struct report *proof_examiner(const void *context, const struct facts *before,
                                            const struct changes *changes);

/* Turns the steps that fail that test, or cannot be put to it, into advice. */
void proof_try_fixes(struct report *report, bool with_notes, proof_examiner *examine,
                     const void *context);
