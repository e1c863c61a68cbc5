/* Whether the library gets into a program, and reads its settings there. */
#include "base/path.h"
#include "doctor/checks.h"
#include "loader/program.h"
#include "log/settings.h"

#include <stdlib.h>
#include <unistd.h>

void check_preload_into(struct doctor *doctor, const struct elf_file *file, size_t first)
{
    const char *obstacle = program_preload_obstacle(file);
    if (!obstacle)
        return;
    struct finding *finding =
        doctor_find(doctor, "preload-ineffective", SEVERITY_WARNING,
                    "libcudaresolve.so cannot work in %s: %s", file->path, obstacle);
    doctor_add_evidence(doctor, finding, "its loader is %s",
                        file->interpreter ? file->interpreter : "none that we know");
    doctor_add_advice(doctor, finding,
                      "Apply the lasting fix of each other finding, or rebuild it as an "
                      "ordinary dynamic program on glibc.");
    for (size_t i = first; i < doctor->findings.count; i++) {
        struct finding *earlier = doctor->findings.items[i];
        earlier->remedy = REMEDY_NONE;
        earlier->repair = NULL;
    }
}

static void report_variable(struct doctor *doctor, const char *message, const char *evidence)
{
    struct finding *finding =
        doctor_find(doctor, "preload-ineffective", SEVERITY_WARNING, "%s", message);
    doctor_add_evidence(doctor, finding, "%s", evidence);
    if (doctor->library)
        doctor_add_fix(doctor, finding, "export LD_PRELOAD=%s\"${LD_PRELOAD:+:$LD_PRELOAD}\"",
                       doctor_quote(doctor, doctor->library));
}

void check_preload_variable(struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    struct process *process = doctor_imagine(doctor, NULL);
    struct list entries = str_split(arena, getenv("LD_PRELOAD"), " :");
    const char *modules = getenv("LOADEDMODULES");
    bool listed = false;
    LIST_EACH (const char, entry, entries) {
        if (!str_equal(path_base(entry), "libcudaresolve.so"))
            continue;
        listed = true;
        const char *evidence = str_printf(arena, "LD_PRELOAD is %s", getenv("LD_PRELOAD"));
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

static void report_setting(struct doctor *doctor, const char *text)
{
    doctor_add_advice(doctor, doctor_find(doctor, "bad-setting", SEVERITY_WARNING, "%s", text),
                      "See libcudaresolve(7) for the variables and limits, and cudaresolve.conf(5) "
                      "for the rules.");
}

void check_rules(struct doctor *doctor)
{
    struct settings settings = settings_read(environ);
    for (enum setting which = 0; which < SETTING_COUNT; which++) {
        struct buf text = {.arena = doctor->arena};
        if (!settings.bad[which])
            continue;
        settings_explain(&text, &settings, which);
        report_setting(doctor, buf_finish(&text));
    }
    LIST_EACH (const char, text, doctor->resolver.rules->errors)
        report_setting(doctor, text);
    LIST_EACH (const char, text, doctor->resolver.warnings)
        report_setting(doctor, text);
}
