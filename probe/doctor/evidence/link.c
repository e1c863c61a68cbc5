/* --link-line: hands each input of a link command to the checks that concern it. */
#include "base/path.h"
#include "doctor/checks.h"
#include "doctor/evidence/buildlog.h"
#include "loader/ldscript.h"

struct list link_dirs(struct doctor *doctor, const struct link_line *link)
{
    struct arena *arena = doctor->arena;
    struct list dirs = {0};
    if (link)
        list_extend(arena, &dirs, link->dirs);
    list_extend(arena, &dirs, str_split(arena, doctor_variable(doctor, "LIBRARY_PATH"), ":"));
    list_extend(arena, &dirs, machine_default_dirs(doctor->machine));
    list_add(arena, &dirs, "/usr/local/lib");
    return dirs;
}

static void report_missing(struct doctor *doctor, const char *library, struct list dirs)
{
    const char *name = str_printf(doctor->arena, "lib%s.so", library);
    if (!catalogue_knows(name))
        return;
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_LIBRARY_MISSING, SEVERITY_WARNING,
                           "-l%s is in none of the directories that the line names", library);
    finding_add_evidence(finding, "searched: %s; a compiler wrapper may add more",
                         str_join(doctor->arena, dirs, ", ", SIZE_MAX));
    fix_advise(finding,
               "Add -L with the directory of %s; for the driver, the toolkit's lib64/stubs.", name);
}

static void examine_link(struct doctor *doctor, struct link_line *link)
{
    struct arena *arena = doctor->arena;
    struct list dirs = link_dirs(doctor, link);
    bool by_nvcc = link->by_nvcc;
    if (link->has_sources)
        doctor_skip(doctor, "the calls in source files; compile them, and name the objects");
    if (link->has_expansions)
        doctor_skip(doctor, "what shell expansions would add to a link command");
    check_link_order_of_line(doctor, link);
    if (by_nvcc)
        check_toolkit(doctor, link->dirs, NULL);
    LIST_EACH (const struct link_input, input, link->inputs) {
        const char *path = input->file
                               ? input->file
                               : link_line_find(arena, dirs, input->library, input->is_static);
        if (!path && !by_nvcc)
            report_missing(doctor, input->library, dirs);
        if (!path)
            continue;
        doctor_use(doctor, catalogue_knows(path) ? path : NULL);
        if (!path_exists(path)) {
            doctor_skip(doctor, "the inputs of a link command that are not here");
            struct finding *finding =
                doctor_add_finding(doctor, FINDING_INPUT_UNREADABLE, SEVERITY_NOTE,
                                   "%s is on the link line, and is not here", path);
            fix_advise(finding, "To have it examined, run the doctor in the build directory.");
        } else if (machine_file(doctor->machine, path)->state == ELF_NOT_ELF &&
                   ldscript_read(arena, path).inputs.count) {
            check_linker_script(doctor, path, link, SOURCE_DIRECTORY);
        } else {
            check_driver_symbols(doctor, path, link);
        }
    }
}

static bool examine_log(struct doctor *doctor, const char *source, struct build_log log)
{
    struct link_line *last = NULL;
    LIST_EACH (struct link_line, link, log.links) {
        if (link->error)
            doctor_cannot_read(doctor, source, link->error);
        else
            examine_link(doctor, last = link);
    }
    /* The objects may be gone, or on another machine. */
    if (last && !last->front.count && !doctor_count(doctor, SEVERITY_ERROR))
        check_undefined_symbols(doctor, last, log.undefined);
    if (last)
        doctor_cover(doctor, "%zu link command%s in %s", log.links.count,
                     log.links.count > 1 ? "s" : "", source);
    return log.links.count > 0;
}

bool examine_link_file(struct doctor *doctor, const char *path)
{
    return examine_log(doctor, path, build_log_read(doctor->arena, path));
}

void examine_link_line(struct doctor *doctor, const char *line)
{
    struct arena *arena = doctor->arena;
    const char *file = line + (*line == '@');
    if (machine_file(doctor->machine, file)->state == ELF_NOT_ELF &&
        examine_link_file(doctor, file))
        return;
    struct build_log log = build_log_parse(arena, NULL, line);
    /* It may be only the options, or have a compiler that we do not know. */
    struct link_line *whole = ARENA_NEW(arena, struct link_line);
    *whole = link_line_parse(arena, line);
    if (!log.links.count && (whole->inputs.count || whole->error))
        list_add(arena, &log.links, whole);
    if (!examine_log(doctor, "--link-line", log))
        doctor_cannot_read(doctor, "--link-line",
                           whole->words.count
                               ? "it names no object or library, so nothing was examined"
                               : "the line is empty");
}
