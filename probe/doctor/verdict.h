/* What a finished report comes to. An all-clear has to be earned. */
#pragma once

#include "doctor/report.h"

/* True if the command has failed, and no finding says why. */
bool verdict_lacks_a_cause(const struct report *report);

/* Fills in the report's `verdict`, `outcome`, `ruled_out` and `unseen`. */
void verdict_settle(struct report *report);
