/* What the doctor finds. The kinds are in knowledge/findings.def. */
#pragma once

#include "common/format.h"
#include "formats/label.h"
#include "knowledge/errors.h"
#include "knowledge/findings.h"

struct facts;
struct finding;

/* Adds the fix to a finding that has `about`. Unlike a check, it may look at the machine. */
typedef void mender(struct facts *facts, struct finding *finding);

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE
};

/* Which part of cudaresolve repairs the fault. */
enum repairer {
    REPAIRER_NONE,
    REPAIRER_PRELOAD,
    REPAIRER_RUN /* the fault comes before any preload runs */
};

/* What became of the fault in a run that was watched. */
enum fate {
    FATE_UNKNOWN,
    FATE_REPAIRED,
    FATE_NOT_REPAIRED
};

struct finding {
    struct arena *arena;
    enum finding_kind kind;
    enum severity severity;
    const char *message;
    struct list evidence; /* sentences */
    struct list quotes;   /* the lines of a text that show it */
    struct list fixes;    /* struct fix */
    enum repairer repairer;
    const char *library; /* the name that was looked up, or NULL */
    const char *subject; /* the file that asks for it, or NULL */
    const char *package; /* that `library` belongs to, where its name does not tell; or NULL */
    const char *repair;  /* the file that the library would load, or NULL */
    enum fate fate;
    enum topic_of_error topic; /* of the messages that it explains */
    bool is_named;             /* a text lays the failure to it */
    bool is_cause;             /* of the failure; see blame.h */
    bool is_refusal;           /* by the driver, in a run */
    bool is_proven;            /* its fix has been tried for real, and not on paper */
    bool is_repeat;            /* an earlier one has its kind and message, so it is not listed */
    bool is_covered;           /* cudaresolve already repairs it at every start */
    bool is_clutter;           /* files that nothing uses, which a fix may leave behind */
    const void *about;         /* the fact that its check has judged, for `mend`; or NULL */
    mender *mend;
    struct list harmed, noted; /* struct process_label; see finding_affects */
    struct finding *leader; /* an earlier finding with the same cause, which it joins or repeats */
    struct list others;     /* those that have joined it, one for each other library */
};

const char *finding_id(const struct finding *finding);
const char *finding_severity(const struct finding *finding);

/* Keeps the graver of its severity and this one. */
void finding_raise(struct finding *finding, enum severity severity);

/* Notes the processes that have the fault, at the severity that the finding has now. Its leader
 * gets them too. */
void finding_affects(struct finding *finding, struct list labels);

/* Those processes, with repeats. Ones that only got a note count only for a note. */
static inline struct list finding_labels(const struct finding *finding)
{
    return finding->harmed.count ? finding->harmed : finding->noted;
}

void finding_add_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
