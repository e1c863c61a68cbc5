/* A compiler that runs inside a program lacks a file, or finds that of another CUDA major. */
#include "doctor/checks/checks.h"
#include "doctor/facts/compilers.h"
#include "doctor/fixes/remedies.h"

static void install(struct report *report, const struct compile_need *need, struct finding *finding)
{
    struct arena *arena = report->arena;
    const struct compile_file *file = need->file;
    bool by_conda = install_env_is_conda(need->env);
    int cuda = need->cuda ? need->cuda : CUDA_USUAL_MAJOR;
    const char *wheel = compilers_wheel(arena, file, cuda);
    if (installer_takes_wheels(need->env) && cuda >= 11)
        remedy_install_wheel(finding, need->env, wheel, str_printf(arena, "==%d.*", cuda));
    else if (by_conda)
        remedy_install_conda(report->facts, finding, need->env, file->package, cuda);
    else
        fix_advise(finding, "Install the CUDA %d toolkit, and set CUDA_HOME to it.", cuda);
    if (finding->severity == SEVERITY_NOTE)
        finding_add_evidence(finding, "it is in %s", by_conda ? file->package : wheel);
    report_set_cause(
        report, finding,
        check_cause_of_absence(arena, need->env, file->is_header ? file->name : wheel));
}

static void lead_to_toolkit(struct report *report, const struct compile_need *need,
                            struct finding *finding)
{
    const struct facts *facts = report->facts;
    const char *flags = facts_variable(facts, "XLA_FLAGS");
    const char *path = facts_variable(facts, "CUDA_PATH");
    finding_add_evidence(finding, "there is one at %s", need->spare);
    if (need->is_xla)
        fix_replace(finding, "XLA_FLAGS", NULL,
                    str_printf(report->arena, "%s%s" COMPILERS_XLA_FLAG "%s", flags ? flags : "",
                               flags ? " " : "", need->spare_toolkit));
    else
        fix_replace(finding, "CUDA_HOME", facts_variable(facts, "CUDA_HOME"), need->spare_toolkit);
    if (!need->is_xla && (path || need->file->is_header))
        fix_replace(finding, "CUDA_PATH", path, need->spare_toolkit);
    report_set_cause(report, finding, str_printf(report->arena, "toolkit %s", need->spare_toolkit));
}

void check_compile_files(struct report *report)
{
    static const enum severity severities[] = {[COMPILE_NEEDS] = SEVERITY_ERROR,
                                               [COMPILE_PREFERS] = SEVERITY_WARNING,
                                               [COMPILE_MAY_NEED] = SEVERITY_NOTE};
    LIST_EACH (const struct compile_need, need, report->facts->compile_needs) {
        if (check_cause_in_packages(report, NULL, need->owner))
            continue;
        struct finding *finding =
            need->path
                ? report_add(report, FINDING_COMPILE_FILE_MISMATCH, SEVERITY_WARNING,
                             "%s is of CUDA %d, and finds %s, of CUDA %s", need->title, need->cuda,
                             need->path, need->release.text)
                : report_add(report, FINDING_COMPILE_FILE_MISSING, severities[need->degree],
                             "%s %s %s to compile kernels, and does not find it", need->title,
                             need->degree == COMPILE_MAY_NEED ? "may need" : "needs",
                             need->file->name);
        finding->library = need->file->name;
        finding->subject = need->title;
        (need->spare ? lead_to_toolkit : install)(report, need, finding);
    }
}
