/* The checks, which the subjects' headers declare, and their order. */
#pragma once

#include "doctor/report.h"

/* Runs each check whose facts are at hand, and notes which those were. */
struct report *checks_run(struct facts *facts);

/* Adds the fixes that take another look at the machine. */
void checks_mend(struct report *report);
