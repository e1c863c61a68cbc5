/* A CUDA library that asks for an executable stack. */
#include "doctor/checks.h"

enum {
    FIRST_STRICT_GLIBC = 41
};

void check_stack(const struct sighting *sighting)
{
    const struct elf_file *file = sighting->lookup->found.file;
    if (!file || !file->executable_stack || !sighting->lookup->decision.cuda)
        return;
    struct finding *finding =
        doctor_add_finding(sighting->doctor, FINDING_EXECUTABLE_STACK,
                           sighting->doctor->machine->glibc_minor >= FIRST_STRICT_GLIBC &&
                                   sighting->repairer != REPAIRER_RUN
                               ? SEVERITY_ERROR
                               : SEVERITY_WARNING,
                           "%s asks for an executable stack", file->path);
    finding_add_evidence(finding,
                         "SELinux, and dlopen from glibc 2.41 on, refuse to load such a file");
    if (home_may_edit(&sighting->doctor->sites, file->path)) {
        fix_add(finding,
                fix_command(finding->arena, "patchelf", "--clear-execstack", file->path, NULL));
        return;
    }
    fix_advise(finding, "Install a later release of %s. Until then, on glibc 2.41 or later:",
               path_base(file->path));
    fix_add(finding,
            (struct fix){FIX_PREPEND, "GLIBC_TUNABLES", .value = "glibc.rtld.execstack=2"});
}
