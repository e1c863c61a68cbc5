/* What the checks have made of the facts. */
#pragma once

#include "doctor/facts/overview.h"
#include "doctor/fixes/fix.h"

enum verdict {
    VERDICT_SOUND,
    VERDICT_FAULTY,
    VERDICT_UNKNOWN /* the command failed and no cause was found, or the run was not seen whole */
};

struct report {
    struct arena *arena;
    struct facts *facts;
    struct list findings;
    struct list examined, skipped; /* phrases: the inputs, and then the checks */
    struct list done_without;      /* the names that a program asked for in vain, and to no harm */
    struct list all;               /* the findings, with those that have joined another */
    struct table by_message, by_cause;

    /* Once it is finished. */
    enum verdict verdict;
    const char *outcome;           /* what became of CUDA in a run, as a clause */
    struct list ruled_out, unseen; /* phrases, for a run */
    struct overview overview;
    struct list fixes; /* struct fix: for all errors, and for the warnings too */
};

/* Adds a finding. One that has the kind and message of an earlier one is returned, but not listed;
 * the earlier one takes the graver severity. */
struct finding *report_add(struct report *report, enum finding_kind kind, enum severity severity,
                           const char *format, ...) PRINTF_LIKE(4, 5);

/* Call once the newest finding is complete. If an earlier one has this cause, the two become one,
 * and that is returned. */
struct finding *report_set_cause(struct report *report, struct finding *finding, const char *cause);

size_t report_count(const struct report *report, enum severity severity);

void report_finish(struct report *report);
