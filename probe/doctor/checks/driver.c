/* The driver against the kernel module, and against the CUDA release that is to run on it. */
#include "cuda/driver.h"
#include "base/path.h"
#include "doctor/checks.h"

static struct copy *loaded_driver(struct doctor *doctor)
{
    struct process *process = doctor->resolver.process;
    struct found found = search_find(process, process->program, "libcuda.so.1");
    return search_path_of(&found) ? copy_at(&doctor->resolver, search_path_of(&found)) : NULL;
}

/* Only a compat package may be newer than the module; otherwise an upgrade awaits its reboot. */
static void check_newer_than_module(struct doctor *doctor, const struct copy *driver,
                                    const struct release *module)
{
    if (release_compare(&driver->release, module, 3) <= 0 || strstr(driver->real, "compat"))
        return;
    struct list copies =
        search_all(doctor->resolver.process, doctor->resolver.process->program, "libcuda.so.1");
    bool has_match = false;
    LIST_EACH (const struct found, found, copies) {
        const struct release *release =
            copy_release(&doctor->resolver, copy_at(&doctor->resolver, found->file->path));
        has_match |= release->count && release_compare(release, module, 3) == 0;
    }
    struct finding *finding =
        doctor_find(doctor, "driver-mismatch", has_match ? SEVERITY_WARNING : SEVERITY_ERROR,
                    "%s is driver %s, and the kernel module is %s", driver->file->path,
                    driver->release.text, module->text);
    doctor_add_evidence(doctor, finding,
                        "unless this is NVIDIA's forward-compatibility package on a "
                        "data-centre GPU, cuInit fails with error 803 or 804");
    doctor_add_advice(
        doctor, finding,
        "Reboot, or reload the nvidia kernel module, to finish the driver's upgrade.");
}

void check_driver(struct doctor *doctor, enum standing standing)
{
    struct resolver *resolver = &doctor->resolver;
    struct copy *driver = loaded_driver(doctor);
    struct release module = driver_module_release(doctor->arena);
    const struct release *have =
        driver && copy_release(resolver, driver)->count ? &driver->release : &module;
    if (driver)
        check_newer_than_module(doctor, driver, &module);
    LIST_EACH (const struct object, object, resolver->process->objects) {
        const struct copy *copy = copy_of(resolver, object);
        int cuda = copy ? catalogue_only_major(copy_majors(resolver, copy)) : 0;
        struct release least =
            release_parse(driver_for_major(cuda) ? driver_for_major(cuda) : "", NULL);
        if (release_compare(have, &least, 3) >= 0)
            continue;
        struct finding *finding =
            doctor_find(doctor, "driver-too-old",
                        standing == STANDING_FOUND && !driver ? SEVERITY_WARNING : SEVERITY_ERROR,
                        "CUDA %d needs driver %s or later, and this machine has %s", cuda,
                        least.text, have->text);
        doctor_add_evidence(doctor, finding, "%s is of CUDA %d", object->path, cuda);
        doctor_add_evidence(doctor, finding, "the driver is %s",
                            driver ? driver->real : "the kernel module's");
        doctor_add_advice(doctor, finding,
                          "Upgrade the driver to %s or later, or use an older CUDA release.",
                          least.text);
        doctor_add_advice(
            doctor, finding,
            "On a data-centre GPU, NVIDIA's cuda-compat package for CUDA %d also serves.", cuda);
    }
}
