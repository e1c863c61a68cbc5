/* The driver against the kernel module, and against the CUDA release that is to run on it. */
#include "cuda/driver.h"
#include "doctor/checks/checks.h"
#include "doctor/fixes/remedies.h"

/* Only a compat package may be newer than the module. */
static void report_newer_than_module(struct report *report, const struct driver_facts *facts)
{
    struct library *driver = facts->library;
    struct finding *finding = report_add(
        report, FINDING_DRIVER_MISMATCH, facts->has_match ? SEVERITY_WARNING : SEVERITY_ERROR,
        "%s is driver %s, and the kernel module is %s", driver->file->path,
        library_version(driver)->text, report->facts->target.module.text);
    finding_add_evidence(finding, "unless this is NVIDIA's forward-compatibility package on a "
                                  "data-centre GPU, cuInit fails with error 803 or 804");
    fix_advise(finding,
               "Reboot, or reload the nvidia kernel module, to finish the driver's upgrade.");
}

struct finding *check_report_no_driver(struct report *report, bool needed)
{
    bool has_module = report->facts->target.has_module;
    struct finding *finding =
        report_add(report, FINDING_DRIVER_MISSING,
                   needed       ? SEVERITY_ERROR
                   : has_module ? SEVERITY_WARNING
                                : SEVERITY_NOTE,
                   "no NVIDIA driver is visible, so nothing can run on a GPU here");
    finding->library = "libcuda.so.1";
    remedy_no_driver(report->facts, finding);
    return report_set_cause(report, finding, "no driver");
}

void check_driver_cached(struct report *report)
{
    const struct facts *facts = report->facts;
    struct library *driver = facts->target.driver.library;
    bool matters = facts->is_of_any_program;
    LIST_EACH (const struct distribution, distribution, facts->distributions)
        matters |= site_cuda_major(distribution->site) && facts->is_of_this_shell;
    if (!matters || !driver || library_is_stub(driver) || facts->target.is_driver_cached)
        return;
    const char *dir = path_dir(report->arena, driver->file->path);
    struct finding *finding = report_add(report, FINDING_DRIVER_NOT_CACHED, SEVERITY_NOTE,
                                         "%s loads, but is not in ld.so.cache", driver->file->path);
    finding_add_evidence(finding,
                         "Triton and Python's find_library look there: as root, run ldconfig on "
                         "%s, or set TRITON_LIBCUDA_PATH to it",
                         dir);
    fix_advise(
        finding,
        "As root, add %s to /etc/ld.so.conf.d and run ldconfig. Without root, for Triton:", dir);
    fix_replace(finding, "TRITON_LIBCUDA_PATH", facts_variable(facts, "TRITON_LIBCUDA_PATH"), dir);
}

static void check_release(struct report *report, const struct process_facts *facts)
{
    struct library *driver = facts->driver.library;
    const struct release *have = driver && library_version(driver)->count
                                     ? library_version(driver)
                                     : &report->facts->target.module;
    bool is_sure = driver || (facts->source != SOURCE_DIRECTORY && facts->source != SOURCE_LOG);
    LIST_EACH (const struct object, object, facts->process->objects) {
        struct library *library = library_of(report->facts->inventory, object);
        int cuda = library ? catalogue_only_major(library_majors(library)) : 0;
        struct release least =
            release_parse(driver_for_major(cuda) ? driver_for_major(cuda) : "", NULL);
        if (release_compare(have, &least, 3) >= 0)
            continue;
        struct finding *finding =
            report_add(report, FINDING_DRIVER_TOO_OLD, is_sure ? SEVERITY_ERROR : SEVERITY_WARNING,
                       "CUDA %d needs driver %s or later, and this machine has %s", cuda,
                       least.text, have->text);
        finding_add_evidence(finding, "%s is of CUDA %d", object->path, cuda);
        finding_add_evidence(finding, "the driver is %s",
                             driver ? driver->real : "the kernel module's");
        fix_advise(finding, "Upgrade the driver to %s or later, or use an older CUDA release.",
                   least.text);
        fix_advise(finding,
                   "On a data-centre GPU, NVIDIA's cuda-compat package for CUDA %d also serves.",
                   cuda);
    }
}

void check_driver(struct report *report)
{
    LIST_EACH (const struct process_facts, process, report->facts->processes) {
        if (process->driver.awaits_reboot)
            report_newer_than_module(report, &process->driver);
        check_release(report, process);
    }
}
