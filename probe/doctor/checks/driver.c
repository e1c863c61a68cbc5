/* The driver against the kernel module, and against the CUDA release that is to run on it. */
#include "cuda/driver.h"
#include "base/path.h"
#include "doctor/remedies.h"

static struct library *loaded_driver(struct doctor *doctor, struct process *process)
{
    struct found found = search_find(process, process->program, "libcuda.so.1");
    return search_path_of(&found) ? doctor_library(doctor, search_path_of(&found)) : NULL;
}

/* Only a compat package may be newer than the module; otherwise an upgrade awaits its reboot. */
static void check_newer_than_module(struct doctor *doctor, struct process *process,
                                    struct library *driver, const struct release *module)
{
    /* One that is sure to be refused is the fault of a lookup. */
    if (release_compare(library_version(driver), module, 3) <= 0 ||
        strstr(driver->real, "compat") || driver_consumer_card(doctor->machine) ||
        !driver_serves_module(doctor->arena, driver->file, library_version(driver), module))
        return;
    struct list copies = search_all(process, process->program, "libcuda.so.1");
    bool has_match = false;
    LIST_EACH (const struct found, found, copies) {
        const struct release *release = library_version(doctor_library(doctor, found->file->path));
        has_match |= release->count && release_compare(release, module, 3) == 0;
    }
    struct finding *finding = doctor_add_finding(
        doctor, FINDING_DRIVER_MISMATCH, has_match ? SEVERITY_WARNING : SEVERITY_ERROR,
        "%s is driver %s, and the kernel module is %s", driver->file->path,
        library_version(driver)->text, module->text);
    finding_add_evidence(finding, "unless this is NVIDIA's forward-compatibility package on a "
                                  "data-centre GPU, cuInit fails with error 803 or 804");
    fix_advise(finding,
               "Reboot, or reload the nvidia kernel module, to finish the driver's upgrade.");
}

bool check_driver_is_visible(struct doctor *doctor)
{
    return loaded_driver(doctor, doctor_any_program(doctor)->process) != NULL;
}

struct finding *check_driver_missing(struct doctor *doctor, bool needed)
{
    bool has_module = driver_module_is_loaded();
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_DRIVER_MISSING,
                           needed       ? SEVERITY_ERROR
                           : has_module ? SEVERITY_WARNING
                                        : SEVERITY_NOTE,
                           "no NVIDIA driver is visible, so nothing can run on a GPU here");
    finding->library = "libcuda.so.1";
    remedy_no_driver(finding);
    return doctor_set_cause(doctor, finding, "no driver");
}

void check_driver_cached(struct doctor *doctor)
{
    struct library *driver = loaded_driver(doctor, doctor_any_program(doctor)->process);
    if (!driver || library_is_stub(driver) || machine_cached_path(doctor->machine, "libcuda.so.1"))
        return;
    const char *dir = path_dir(doctor->arena, driver->file->path);
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_DRIVER_NOT_CACHED, SEVERITY_NOTE,
                           "%s loads, but is not in ld.so.cache", driver->file->path);
    finding_add_evidence(finding,
                         "Triton and Python's find_library look there: as root, run ldconfig on "
                         "%s, or set TRITON_LIBCUDA_PATH to it",
                         dir);
    fix_advise(
        finding,
        "As root, add %s to /etc/ld.so.conf.d and run ldconfig. Without root, for Triton:", dir);
    fix_replace(finding, "TRITON_LIBCUDA_PATH", doctor_variable(doctor, "TRITON_LIBCUDA_PATH"),
                dir);
}

void check_driver(struct doctor *doctor, struct process *process, enum source source)
{
    struct library *driver = loaded_driver(doctor, process);
    struct release module = driver_module_release(doctor->arena);
    const struct release *have =
        driver && library_version(driver)->count ? library_version(driver) : &module;
    if (driver)
        check_newer_than_module(doctor, process, driver, &module);
    LIST_EACH (const struct object, object, process->objects) {
        struct library *library = library_of(&doctor->launcher->inventory, object);
        int cuda = library ? catalogue_only_major(library_majors(library)) : 0;
        struct release least =
            release_parse(driver_for_major(cuda) ? driver_for_major(cuda) : "", NULL);
        if (release_compare(have, &least, 3) >= 0)
            continue;
        struct finding *finding = doctor_add_finding(
            doctor, FINDING_DRIVER_TOO_OLD,
            source == SOURCE_DIRECTORY && !driver ? SEVERITY_WARNING : SEVERITY_ERROR,
            "CUDA %d needs driver %s or later, and this machine has %s", cuda, least.text,
            have->text);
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
