/* What the records of installers show. */
#include "doctor/checks/checks.h"
#include "doctor/fixes/remedies.h"

enum {
    /* pip does not record extras. One is taken to be chosen if this many of its wheels are
     * installed for each that is not. */
    PRESENT_PER_ABSENT = 4
};

static bool is_chosen(struct report *report, const struct distribution *user, const char *extra)
{
    size_t present = 0;
    size_t absent = 0;
    int cuda;
    LIST_EACH (const struct requirement, requirement, user->requirements)
        if (str_equal(requirement->extra, extra) &&
            wheels_row_of(report->arena, requirement->name, &cuda))
            ++*(site_find(user->site, requirement->name) ? &present : &absent);
    /* A package with no files of its own only offers combinations. */
    return user->files.count && present > absent * PRESENT_PER_ABSENT;
}

/* True if glibc offers the library from outside the site. */
static bool is_on_the_machine(struct report *report, const struct catalogue_row *row, int cuda)
{
    LIST_EACH_OF (const char, name, facts_visible_names(report->facts)) {
        struct libname library = catalogue_name(name);
        if (library.row == row && (catalogue_majors(&library) >> cuda & 1))
            return true;
    }
    return false;
}

/* A wheel of NVIDIA's that a package requires is absent, or has lost files. This sees what no file
 * names: TensorFlow puts the names of its libraries together as it runs. */
static void check_requirement(struct report *report, const struct distribution *user,
                              const struct requirement *requirement)
{
    struct arena *arena = report->arena;
    int cuda;
    const struct catalogue_row *row = wheels_row_of(arena, requirement->name, &cuda);
    const struct distribution *installed = site_find(user->site, requirement->name);
    const char *lost = installed ? distribution_lost_file(installed) : NULL;
    /* libnvvm is never on the search path; facts/compilers.c knows where it is looked for. */
    if (!row || (installed && !lost) || (!installed && str_equal(row->pattern, "libnvvm")) ||
        (!installed && ((requirement->extra && !is_chosen(report, user, requirement->extra)) ||
                        is_on_the_machine(report, row, cuda))))
        return;
    const struct install_env *env = install_env_of_package(&report->facts->sites, user);
    const char *cause = check_cause_of_absence(arena, env, requirement->name);
    enum severity severity = !lost && (row->flags & ROW_ADD_ON) ? SEVERITY_WARNING : SEVERITY_ERROR;
    const char *state =
        lost ? str_printf(arena, "which has lost %s", lost)
             : str_printf(arena, "which has %s.so and is not installed", row->pattern);
    struct finding *earlier = table_get(&report->by_cause, cause);
    struct finding *finding =
        earlier
            ? earlier
            : report_add(report, FINDING_LIBRARY_MISSING, severity, "%s requires %s, %s",
                         distribution_title(arena, requirement->asker ? requirement->asker : user),
                         requirement->name, state);
    if (earlier) {
        earlier->severity = severity < earlier->severity ? severity : earlier->severity;
        return;
    }
    finding->library = lost ? path_base(lost) : str_printf(arena, "%s.so", row->pattern);
    if (requirement->extra && !lost)
        finding_add_evidence(finding, "the other wheels of its extra '%s' are installed",
                             requirement->extra);
    remedy_install_wheel(finding, env, requirement->name, requirement->constraint);
    report_set_cause(report, finding, cause);
}

void check_requirements(struct report *report)
{
    LIST_EACH (const struct distribution, user, report->facts->distributions) {
        /* conda and Bazel supply what a wheel requires in their own ways. */
        if (installer_takes_wheels(install_env_of_package(&report->facts->sites, user)))
            LIST_EACH (const struct requirement, requirement, user->requirements)
                check_requirement(report, user, requirement);
    }
}

void check_conda_files(struct report *report)
{
    LIST_EACH (const struct remark, loss, report->facts->conda_losses) {
        const struct install_env *env = install_env_of(&report->facts->sites, loss->path, NULL);
        const char *package =
            str_printf(report->arena, "%s%s", loss->text, (const char *)loss->items.items[0]);
        struct finding *finding =
            report_add(report, FINDING_LIBRARY_MISSING, SEVERITY_ERROR,
                       "the package %s has lost the file that %s leads to", loss->text, loss->path);
        finding->library = path_base(loss->path);
        installer_add(
            finding,
            (struct fix){.words = list_of(report->arena, package), .env = env, .force = true});
        report_set_cause(report, finding, check_cause_of_absence(report->arena, env, loss->text));
    }
}

void check_metadata(struct report *report)
{
    LIST_EACH (const struct distribution, distribution, report->facts->damaged) {
        struct finding *finding =
            report_add(report, FINDING_INPUT_UNREADABLE, SEVERITY_WARNING,
                       "%s is damaged, so what %s holds and requires is not known",
                       distribution->damaged, distribution->name);
        fix_advise(finding, "Remove %s, and install %s again.", distribution->info,
                   distribution_title(report->arena, distribution));
    }
}
