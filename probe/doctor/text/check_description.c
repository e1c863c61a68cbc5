/* The torch, the driver and the GPUs that a text describes, against each other. */
#include "doctor/text/text.h"
#include "knowledge/releases.h"
#include "knowledge/torch.h"
#include "log/call.h"

/* Such a fault explains only an error that it could bring about. */
static enum severity severity_of_fault(const struct report *report, enum finding_kind kind)
{
    const struct text_facts *text = report->facts->text;
    LIST_EACH (const struct sign, sign, text->signs)
        if (sign->severity == SEVERITY_ERROR && sign->sense.kind == kind)
            return SEVERITY_ERROR;
    return text->told <= TOLD_SYMPTOM ? SEVERITY_ERROR
           : text->told == TOLD_CAUSE ? SEVERITY_WARNING
                                      : SEVERITY_NOTE;
}

void check_description(struct report *report)
{
    const struct framework *torch = report->facts->text->torch;
    const struct target *target = &report->facts->target;
    const char *version = torch->distribution->version;
    struct release least = releases_least_driver(torch->cuda);
    size_t known = report->findings.count;
    if (torch->is_for_cpu && (target->gpus.count || target->release.count))
        fix_advise(report_add(report, FINDING_CPU_ONLY_BUILD,
                              severity_of_fault(report, FINDING_CPU_ONLY_BUILD),
                              "torch %s is built for the CPU only", version),
                   "Install its build for CUDA.");
    if (release_compare(&target->release, &least, 1) < 0)
        fix_advise(report_add(report, FINDING_DRIVER_TOO_OLD,
                              severity_of_fault(report, FINDING_DRIVER_TOO_OLD),
                              "torch %s is built for CUDA %s, which needs driver %d or later; that "
                              "machine has %s",
                              version, torch->cuda.text, least.part[0], target->release.text),
                   "Upgrade the driver, or install a torch for CUDA %s or earlier.",
                   target->cuda.text);
    LIST_EACH (const struct gpu, gpu, target->gpus) {
        /* A cubin also runs on the later GPUs of its major. */
        struct release first = releases_first_cuda(gpu->arch / 10 * 10);
        if (gpu->arch && release_compare(&torch->cuda, &first, 2) < 0)
            fix_advise(report_add(report, FINDING_NO_KERNEL_IMAGE,
                                  severity_of_fault(report, FINDING_NO_KERNEL_IMAGE),
                                  "torch %s is built for CUDA %s, which has no code for sm_%d",
                                  version, torch->cuda.text, gpu->arch),
                       "Install a torch for CUDA %s or later.", first.text);
        else if (torch_has_dropped(report->arena, version, torch->cuda.text, gpu->arch))
            report_add(report, FINDING_NO_KERNEL_IMAGE,
                       severity_of_fault(report, FINDING_NO_KERNEL_IMAGE),
                       "torch %s for CUDA %s no longer has code for sm_%d", version,
                       torch->cuda.text, gpu->arch);
    }
    if (report->findings.count > known)
        remedy_name_torch_build(report->findings.items[known], target);
}
