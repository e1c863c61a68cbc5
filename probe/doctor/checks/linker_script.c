/* A ".so" that is a linker script, and names a file that is gone. */
#include "base/path.h"
#include "doctor/checks.h"
#include "loader/ldscript.h"
#include "policy/selection.h"

/* ld tries an entry as it stands, beside the script, and on its search path. */
static bool resolves(struct doctor *doctor, const char *script, const char *entry, struct list dirs,
                     const char *sysroot)
{
    struct arena *arena = doctor->arena;
    const char *rooted = *entry == '=' ? entry + 1 : str_after(entry, "$SYSROOT");
    if (str_after(entry, "-l"))
        return link_line_find(arena, dirs, entry + strlen("-l"), false);
    if (rooted || *entry == '/')
        return path_exists(rooted ? rooted : entry) ||
               path_exists(str_printf(arena, "%s%s", sysroot, rooted ? rooted : entry));
    return path_exists(entry) || path_exists(path_join(arena, path_dir(arena, script), entry)) ||
           link_line_find(arena, dirs, str_printf(arena, ":%s", entry), false);
}

static const char *replacement_for(struct doctor *doctor, const char *script, const char *name,
                                   struct list dirs)
{
    struct resolver *resolver = doctor_any_program(doctor);
    const struct elf_file *own = machine_file(doctor->machine, script);
    struct request request =
        request_new(resolver, process_add(resolver->process, own, NULL), name, false);
    const char *selected = request.wanted.row
                               ? selection_make(resolver, &request, REASON_LINKER_SCRIPT).file.path
                               : NULL;
    if (selected)
        return selected;
    const char *path =
        link_line_find(doctor->arena, dirs, str_printf(doctor->arena, ":%s", name), false);
    return path && !elf_same_file(machine_file(doctor->machine, path), own) ? path : NULL;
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
        doctor_add_finding(doctor, FINDING_LINKER_SCRIPT, SEVERITY_ERROR,
                           "%s is a linker script, and its entry %s does not exist", script, entry);
    finding_add_evidence(finding, "the link fails with \"cannot find %s\"", entry);
    if (!replacement) {
        fix_advise(finding, "Install %s, or set CUDA_HOME, and put its path in the script.", name);
        return;
    }
    finding_add_evidence(finding, "%s exists, and can take its place", replacement);
    if (!home_may_edit(&doctor->sites, script)) {
        fix_advise(finding,
                   "The script belongs to a package. Link %s in its place, or install that again.",
                   replacement);
        return;
    }
    const char *edit = str_printf(arena, "s|\"\\{0,1\\}%s\"\\{0,1\\}|\"%s\"|",
                                  escaped_for_sed(arena, entry, "\\|.*[]^$"),
                                  escaped_for_sed(arena, replacement, "\\|&"));
    struct fix editing =
        fix_command(arena, "sed", "-i", "--follow-symlinks", "-e", edit, "--", script, NULL);
    editing.chained = true;
    fix_add(finding, fix_command(arena, "cp", "-p", "--backup=numbered", "--", script,
                                 str_printf(arena, "%s.orig", script), NULL));
    fix_add(finding, editing);
}

/* A sound script still cannot be opened with dlopen, though it may never be. */
static void check_as_library(struct doctor *doctor, const char *path, enum source source)
{
    struct resolver *resolver = doctor_any_program(doctor);
    struct plan plan =
        plan_open(resolver, resolver->process->program, path_absolute(doctor->arena, path));
    struct sighting sighting = sighting_new(doctor, resolver, &plan, plan.lookups.items[0]);
    sighting.source = source;
    sighting.need = NEED_GUESSED;
    sighting.gravest = SEVERITY_WARNING;
    check_lookup(&sighting);
}

void check_linker_script(struct doctor *doctor, const char *path, const struct link_line *link,
                         enum source source)
{
    struct arena *arena = doctor->arena;
    struct ldscript script = ldscript_read(arena, path);
    struct list dirs = link_dirs(doctor, link);
    bool sound = true;
    list_extend(arena, &dirs, script.search_dirs);
    list_add(arena, &dirs, path_dir(arena, path));
    if (script.unfinished && source == SOURCE_NAMED)
        doctor_cannot_read(doctor, path,
                           "this linker script leaves a bracket, quotation or comment open");
    LIST_EACH (const char, entry, script.inputs) {
        const char *name = path_base(ldscript_file_name(arena, entry));
        /* The compiler adds directories that we do not know, and a sysroot to absolute paths. */
        bool cuda = catalogue_knows(name) || strstr(entry, "/cuda");
        if ((!cuda && (source != SOURCE_NAMED || !strchr(entry, '/'))) ||
            resolves(doctor, path, entry, dirs, link && link->sysroot ? link->sysroot : ""))
            continue;
        report_entry(doctor, path, entry, name, dirs);
        sound = false;
    }
    if (sound && !link && catalogue_knows(path) && path_absolute(arena, path))
        check_as_library(doctor, path, source);
}
