/* Whether the library gets into a program, and stays in LD_PRELOAD. */
#include "base/version.h"
#include "doctor/checks.h"
#include "loader/program.h"

void check_preload_into(struct doctor *doctor, const struct elf_file *file)
{
    enum obstacle obstacle = program_obstacle(doctor->arena, file, false);
    if (!obstacle)
        return;
    struct finding *finding = doctor_add_finding(
        doctor, FINDING_PRELOAD_INEFFECTIVE, SEVERITY_WARNING,
        "libcudaresolve.so cannot work in %s: %s", file->path, program_obstacle_words(obstacle));
    finding_add_evidence(finding, "its loader is %s",
                         file->interpreter ? file->interpreter : "none that we know");
    fix_advise(finding, "Apply the lasting fix of each other finding, or rebuild it as an "
                        "ordinary dynamic program on glibc.");
}

static void report_variable(struct doctor *doctor, const char *message, const char *evidence)
{
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_PRELOAD_INEFFECTIVE, SEVERITY_WARNING, "%s", message);
    finding_add_evidence(finding, "%s", evidence);
    if (doctor->environment->library)
        fix_add(finding,
                (struct fix){FIX_PREPEND, "LD_PRELOAD", .value = doctor->environment->library});
}

void check_preload_variable(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    struct process *process = doctor_any_program(doctor)->process;
    struct list entries = str_split(arena, doctor_variable(doctor, "LD_PRELOAD"), " :");
    const char *modules = doctor_variable(doctor, "LOADEDMODULES");
    bool listed = false;
    LIST_EACH (const char, entry, entries) {
        if (!str_equal(path_base(entry), LIBRARY_NAME))
            continue;
        listed = true;
        const char *evidence =
            str_printf(arena, "LD_PRELOAD is %s", doctor_variable(doctor, "LD_PRELOAD"));
        if (!search_find(process, process->program, entry).file)
            report_variable(
                doctor,
                str_printf(arena, "LD_PRELOAD names %s, which the loader does not find", entry),
                evidence);
        else if (*entry != '/' && strchr(entry, '/'))
            report_variable(doctor,
                            str_printf(arena,
                                       "LD_PRELOAD names %s, which is lost in any other directory",
                                       entry),
                            evidence);
    }
    if (!listed && modules && strstr(modules, "cudaresolve"))
        report_variable(doctor,
                        "the cudaresolve module is loaded, and the library is not in LD_PRELOAD",
                        "another module or a script has set the variable, instead of adding to it");
}
