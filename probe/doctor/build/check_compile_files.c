/* A compiler that runs inside a program lacks a file, or finds that of another CUDA major. */
#include "doctor/build/build.h"
#include "doctor/python/python.h"
#include "knowledge/releases.h"

static void lead_to_package(struct report *report, const struct compile_need *need,
                            struct finding *finding)
{
    const struct compile_file *file = need->file;
    const char *wheel = compilers_wheel(report->arena, file, need->cuda);
    if (finding->severity == SEVERITY_NOTE)
        finding_add_evidence(finding, "it is in %s",
                             install_env_is_conda(need->env) ? file->package : wheel);
    finding->about = need;
    report_blame(report, finding, culprit_absent(need->env, file->is_header ? file->name : wheel));
}

static void lead_to_toolkit(struct report *report, const struct compile_need *need,
                            struct finding *finding)
{
    const struct facts *facts = report->facts;
    const char *path = facts_variable(facts, "CUDA_PATH");
    finding_add_evidence(finding, "there is one at %s", need->spare);
    if (need->is_xla)
        fix_add(finding, (struct fix){FIX_APPEND, "XLA_FLAGS",
                                      .value = str_printf(report->arena, COMPILERS_XLA_FLAG "%s",
                                                          need->spare_toolkit)});
    else
        fix_replace(finding, "CUDA_HOME", facts_variable(facts, "CUDA_HOME"), need->spare_toolkit);
    if (!need->is_xla && (path || need->file->is_header))
        fix_replace(finding, "CUDA_PATH", path, need->spare_toolkit);
    report_blame(report, finding, (struct culprit){CULPRIT_TOOLKIT, .name = need->spare_toolkit});
}

/* XLA only hands PTX to a later toolkit, and the driver of that major loads the result. */
static enum severity severity_of_mismatch(const struct facts *facts,
                                          const struct compile_need *need)
{
    bool may_work = need->is_xla && need->release.part[0] > need->cuda &&
                    !facts_has_failed(facts) &&
                    release_compare(&need->release, &facts->target.cuda, 1) <= 0;
    LIST_EACH (const struct gpu, gpu, facts->target.gpus)
        may_work &= !releases_dropped_in(gpu->arch) ||
                    releases_dropped_in(gpu->arch) > need->release.part[0];
    return may_work ? SEVERITY_NOTE : SEVERITY_WARNING;
}

static void check_needs(struct report *report, enum compile_degree degree)
{
    static const enum severity severities[] = {[COMPILE_NEEDS] = SEVERITY_ERROR,
                                               [COMPILE_PREFERS] = SEVERITY_WARNING,
                                               [COMPILE_MAY_NEED] = SEVERITY_NOTE};
    LIST_EACH (const struct compile_need, need, report->facts->build->compile_needs) {
        if (need->degree != degree || check_blaming_packages(report, NULL, need->owner))
            continue;
        struct finding *finding =
            need->path
                ? report_add(report, FINDING_COMPILE_FILE_MISMATCH,
                             severity_of_mismatch(report->facts, need),
                             "%s is built for CUDA %d, but finds %s from CUDA %s", need->title,
                             need->cuda, need->path, need->release.text)
                : report_add(report, FINDING_COMPILE_FILE_MISSING, severities[need->degree],
                             "%s %s %s to compile kernels, and does not find it", need->title,
                             need->degree == COMPILE_MAY_NEED ? "may need" : "needs",
                             need->file->name);
        finding->library = need->file->name;
        finding->subject = need->title;
        (need->spare ? lead_to_toolkit : lead_to_package)(report, need, finding);
    }
}

/* Of those that lack one file, the first is the one that the report names. */
void check_compile_files(struct report *report)
{
    for (enum compile_degree degree = COMPILE_NEEDS; degree <= COMPILE_MAY_NEED; degree++)
        check_needs(report, degree);
}
