/* A CUDA library that asks for an executable stack. */
#include "doctor/checks.h"

void check_stack(const struct sighting *sighting)
{
    const struct elf_file *file = sighting->lookup->found.file;
    if (!file || !file->executable_stack || !sighting->lookup->decision.cuda)
        return;
    struct finding *finding =
        doctor_add_finding(sighting->doctor, FINDING_EXECUTABLE_STACK, SEVERITY_WARNING,
                           "%s asks for an executable stack", file->path);
    finding_add_evidence(finding,
                         "SELinux, and dlopen from glibc 2.41 on, refuse to load such a file");
    fix_add(finding,
            fix_command(finding->arena, "patchelf", "--clear-execstack", file->path, NULL));
}
