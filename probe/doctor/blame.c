#include "doctor/blame.h"

#include "doctor/runtime/runtime.h"
#include "doctor/text/text.h"

/* The output names it, the driver refused for it, or it was repaired. */
static bool is_linked(const struct finding *finding)
{
    bool is_so = finding->is_named || finding->is_refusal || finding->fate == FATE_REPAIRED;
    LIST_EACH (const struct finding, other, finding->others)
        is_so |= is_linked(other);
    return is_so;
}

/* Packages that do not go together may work all the same, unless a load has failed on them. */
static bool may_stop_a_program(const struct finding *finding)
{
    return finding->others.count ||
           (finding->kind != FINDING_PACKAGE_MISMATCH && finding->kind != FINDING_WHEEL_CONFLICT);
}

void blame_settle(struct report *report)
{
    const struct facts *facts = report->facts;
    bool is_explained = false;
    if (!facts->command && !facts->text->tells_of_cuda)
        return;
    LIST_EACH (const struct finding, finding, report->findings)
        is_explained |= finding->severity == SEVERITY_ERROR && finding->fate != FATE_REPAIRED &&
                        is_linked(finding);
    struct list causes = {0};
    struct list rest = {0};
    LIST_EACH (struct finding, finding, report->findings) {
        if (finding->severity == SEVERITY_ERROR && !is_linked(finding) &&
            (signs_point_elsewhere(facts) || facts->runtime->setting.error))
            finding->severity = SEVERITY_WARNING;
        finding->is_cause = finding->severity == SEVERITY_ERROR &&
                            (is_linked(finding) || (!is_explained && may_stop_a_program(finding)));
        list_add(report->arena,
                 finding->is_cause && finding->fate != FATE_REPAIRED ? &causes : &rest, finding);
    }
    list_extend(report->arena, &causes, rest);
    report->findings = causes;
}
