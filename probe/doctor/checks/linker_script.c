/* A ".so" that is a linker script, and names a file that is gone. */
#include "base/path.h"
#include "doctor/checks.h"
#include "loader/ldscript.h"
#include "policy/selection.h"

/* ld tries an entry as it stands, beside the script, and on its search path. */
static bool resolves(struct doctor *doctor, const char *script, const char *entry, struct list dirs)
{
    struct arena *arena = doctor->arena;
    if (str_after(entry, "-l"))
        return link_line_find(arena, dirs, entry + strlen("-l"), false);
    if (*entry == '/' || *entry == '=')
        return path_exists(entry + (*entry == '='));
    return path_exists(entry) || path_exists(path_join(arena, path_dir(arena, script), entry)) ||
           link_line_find(arena, dirs, str_printf(arena, ":%s", entry), false);
}

static const char *replacement_for(struct doctor *doctor, const char *script, const char *name,
                                   struct list dirs)
{
    struct process *process = doctor_imagine(doctor, NULL);
    const struct elf_file *own = machine_file(&doctor->machine, script);
    struct request request =
        decide_request(&doctor->resolver, process_add(process, own, NULL), name, false);
    struct copy *copy =
        request.wanted.row ? choose(&doctor->resolver, &request, FAULT_SCRIPT).copy : NULL;
    if (copy)
        return copy->file->path;
    const char *path =
        link_line_find(doctor->arena, dirs, str_printf(doctor->arena, ":%s", name), false);
    return path && !elf_same_file(machine_file(&doctor->machine, path), own) ? path : NULL;
}

static const char *escaped_for_sed(struct arena *arena, const char *text, const char *special)
{
    struct buf out = {.arena = arena};
    for (; *text; text++)
        buf_printf(&out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    return buf_finish(&out);
}

static void report_entry(struct doctor *doctor, const char *script, const char *entry,
                         const char *name, struct list dirs)
{
    struct arena *arena = doctor->arena;
    const char *replacement = replacement_for(doctor, script, name, dirs);
    struct finding *finding =
        doctor_find(doctor, "linker-script", SEVERITY_ERROR,
                    "%s is a linker script, and its entry %s does not exist", script, entry);
    doctor_add_evidence(doctor, finding, "the link fails with \"cannot find %s\"", entry);
    if (!replacement) {
        doctor_add_advice(doctor, finding,
                          "Install %s, or set CUDA_HOME, and put its path in the script.", name);
        return;
    }
    doctor_add_evidence(doctor, finding, "%s exists, and can take its place", replacement);
    const char *edit = str_printf(arena, "s|\"\\{0,1\\}%s\"\\{0,1\\}|\"%s\"|",
                                  escaped_for_sed(arena, entry, "\\|.*[]^$"),
                                  escaped_for_sed(arena, replacement, "\\|&"));
    doctor_add_fix(doctor, finding, "sed -i.orig --follow-symlinks -e %s -- %s",
                   doctor_quote(doctor, edit), doctor_quote(doctor, script));
}

/* A sound script still cannot be opened with dlopen. */
static void check_as_library(struct doctor *doctor, const char *path, enum standing standing)
{
    struct process *process = doctor_imagine(doctor, NULL);
    struct plan plan =
        plan_open(&doctor->resolver, process->program, path_absolute(doctor->arena, path));
    size_t before = doctor->findings.count;
    check_lookup(doctor, plan.steps.items[0], standing, WANT_GUESSED, false);
    if (doctor->findings.count > before)
        ((struct finding *)doctor->findings.items[before])->severity = SEVERITY_WARNING;
}

void check_linker_script(struct doctor *doctor, const char *path, const struct link_line *link,
                         enum standing standing)
{
    struct arena *arena = doctor->arena;
    struct ldscript script = ldscript_read(arena, path);
    struct list dirs = link_line_dirs(arena, link, machine_default_dirs(&doctor->machine));
    bool sound = true;
    list_extend(arena, &dirs, script.search_dirs);
    list_add(arena, &dirs, path_dir(arena, path));
    if (script.unfinished && standing == STANDING_NAMED)
        doctor_cannot_read(doctor, path,
                           "this linker script leaves a bracket, quotation or comment open");
    LIST_EACH (const char, entry, script.inputs) {
        const char *name = str_after(entry, "-l")
                               ? str_printf(arena, "lib%s.so", entry + strlen("-l"))
                               : path_base(entry);
        /* The compiler adds directories that we do not know, and a sysroot to absolute paths. */
        bool cuda = catalogue_knows(name) || strstr(entry, "/cuda");
        if ((!cuda && (standing != STANDING_NAMED || !strchr(entry, '/'))) ||
            resolves(doctor, path, entry, dirs))
            continue;
        report_entry(doctor, path, entry, name, dirs);
        sound = false;
    }
    if (sound && !link && catalogue_knows(path) && path_absolute(arena, path))
        check_as_library(doctor, path, standing);
}
