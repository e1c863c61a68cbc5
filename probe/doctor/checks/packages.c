/* What the records of installers show. */
#include "doctor/checks/checks.h"
#include "doctor/fixes/remedies.h"

enum {
    FIRST_MAJOR = 11,
    LAST_MAJOR = 14,
    /* pip does not record extras. One is taken to be chosen if this many of its wheels are
     * installed for each that is not. */
    PRESENT_PER_ABSENT = 4
};

/* An installed package that requires it; or NULL. */
static const struct distribution *user_of(const struct distribution *distribution)
{
    LIST_EACH (const struct distribution, user, distribution->site->distributions)
        LIST_EACH (const struct requirement, requirement, user->requirements)
            if (!requirement->extra && str_equal(requirement->name, distribution->name))
                return user;
    return NULL;
}

/* Two wheels, such as -cu11 and -cu12, both own one library: the last installed overwrote it. */
static void report_conflict(struct report *report, const struct distribution *one,
                            const struct distribution *other, const char *file)
{
    const struct distribution *kept = user_of(one) ? one : other;
    const struct distribution *removed = kept == one ? other : one;
    struct finding *finding = report_add(report, FINDING_WHEEL_CONFLICT, SEVERITY_ERROR,
                                         "%s and %s both own the same files in %s", one->name,
                                         other->name, one->site->dir);
    finding_add_evidence(finding, "both RECORDs list %s; the wheel installed last overwrote it",
                         file);
    if (user_of(removed)) {
        fix_advise(finding,
                   "%s requires %s, and %s requires %s. Give each an environment of its own.",
                   user_of(kept)->name, kept->name, user_of(removed)->name, removed->name);
        return;
    }
    fix_advise(finding, "This removes %s, and puts the files of %s back:", removed->name,
               kept->name);
    remedy_install_wheel(finding, install_env_of(&report->facts->sites, file, NULL), kept->name,
                         "");
    struct fix *install = finding->fixes.items[finding->fixes.count - 1];
    install->dropped = list_of(report->arena, removed->name);
}

void check_wheel_conflicts(struct report *report)
{
    /* Of two that own a file, the site knows the last. */
    LIST_EACH (const struct distribution, last, report->facts->distributions)
        LIST_EACH (const struct overlap, overlap, last->overlaps)
            report_conflict(report, overlap->earlier, last, overlap->file);
}

/* The first row with a plain name that a wheel has; or NULL. */
static const struct catalogue_row *row_of_wheel(struct report *report, const char *wheel)
{
    const struct catalogue_row *row;
    for (size_t i = 0; (row = catalogue_row(i)); i++) {
        bool is_alike =
            *row->wheel && (str_after(wheel, row->wheel) ||
                            (*row->wheel_before_13 && str_after(wheel, row->wheel_before_13)));
        for (int cuda = FIRST_MAJOR; is_alike && !row->opener_parts && cuda <= LAST_MAJOR; cuda++)
            if (str_equal(catalogue_wheel(report->arena, row, cuda), wheel) &&
                !strpbrk(row->pattern, "*["))
                return row;
    }
    return NULL;
}

static bool is_chosen(struct report *report, const struct distribution *user, const char *extra)
{
    size_t present = 0;
    size_t absent = 0;
    LIST_EACH (const struct requirement, requirement, user->requirements)
        if (str_equal(requirement->extra, extra) && row_of_wheel(report, requirement->name))
            ++*(site_find(user->site, requirement->name) ? &present : &absent);
    /* A package with no files of its own only offers combinations. */
    return user->files.count && present > absent * PRESENT_PER_ABSENT;
}

/* True if glibc offers the library from outside the site. */
static bool is_on_the_machine(struct report *report, const struct catalogue_row *row)
{
    LIST_EACH_OF (const char, name, facts_visible_names(report->facts))
        if (catalogue_name(name).row == row)
            return true;
    return false;
}

/* A wheel of NVIDIA's that a package requires is absent, or has lost files. This sees what no file
 * names: TensorFlow puts the names of its libraries together as it runs. */
static void check_requirement(struct report *report, const struct distribution *user,
                              const struct requirement *requirement)
{
    struct arena *arena = report->arena;
    const struct catalogue_row *row = row_of_wheel(report, requirement->name);
    const struct distribution *installed = site_find(user->site, requirement->name);
    const char *lost = installed ? distribution_lost_file(installed) : NULL;
    /* libnvvm is never on the search path; facts/compilers.c knows where it is looked for. */
    if (!row || (installed && !lost) || (!installed && str_equal(row->pattern, "libnvvm")) ||
        (!installed && ((requirement->extra && !is_chosen(report, user, requirement->extra)) ||
                        is_on_the_machine(report, row))))
        return;
    const struct install_env *env = install_env_of(
        &report->facts->sites, user->files.count ? user->files.items[0] : user->site->dir, NULL);
    const char *cause = check_cause_of_absence(arena, env, requirement->name);
    enum severity severity = !lost && (row->flags & ROW_ADD_ON) ? SEVERITY_WARNING : SEVERITY_ERROR;
    const char *state =
        lost ? str_printf(arena, "which has lost %s", lost)
             : str_printf(arena, "which has %s.so and is not installed", row->pattern);
    struct finding *earlier = table_get(&report->by_cause, cause);
    struct finding *finding =
        earlier ? earlier
                : report_add(report, FINDING_LIBRARY_MISSING, severity, "%s %s requires %s, %s",
                             user->name, user->version, requirement->name, state);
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
        enum installer installer =
            install_env_of(&report->facts->sites, user->info, NULL)->installer;
        if (installer != INSTALLER_BAZEL &&
            (installer != INSTALLER_CONDA || str_glob_any("pip uv", user->installer)))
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
        fix_add(finding, (struct fix){FIX_INSTALL, .words = list_of(report->arena, package),
                                      .env = env, .force = true});
        report_set_cause(report, finding, check_cause_of_absence(report->arena, env, loss->text));
    }
}
