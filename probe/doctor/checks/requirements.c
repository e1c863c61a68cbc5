/* A wheel of NVIDIA's that a package requires, and that is absent or has lost files. This sees what
 * no file names: TensorFlow puts the names of its libraries together as it runs. */
#include "doctor/remedies.h"

enum {
    FIRST_MAJOR = 11,
    LAST_MAJOR = 14,
    /* pip does not record extras. One is taken to be chosen if this many of its wheels are
     * installed for each that is not. */
    PRESENT_PER_ABSENT = 4
};

/* The first row with a plain name that a wheel has; or NULL. */
static const struct catalogue_row *row_of_wheel(struct doctor *doctor, const char *wheel)
{
    const struct catalogue_row *row;
    for (size_t i = 0; (row = catalogue_row(i)); i++) {
        bool is_alike =
            *row->wheel && (str_after(wheel, row->wheel) ||
                            (*row->wheel_before_13 && str_after(wheel, row->wheel_before_13)));
        for (int cuda = FIRST_MAJOR; is_alike && !row->opener_parts && cuda <= LAST_MAJOR; cuda++)
            if (str_equal(catalogue_wheel(doctor->arena, row, cuda), wheel) &&
                !strpbrk(row->pattern, "*["))
                return row;
    }
    return NULL;
}

static bool is_chosen(struct doctor *doctor, const struct distribution *user, const char *extra)
{
    size_t present = 0;
    size_t absent = 0;
    LIST_EACH (const struct requirement, requirement, user->requirements)
        if (str_equal(requirement->extra, extra) && row_of_wheel(doctor, requirement->name))
            ++*(site_find(user->site, requirement->name) ? &present : &absent);
    /* A package with no files of its own only offers combinations. */
    return user->files.count && present > absent * PRESENT_PER_ABSENT;
}

/* True if glibc offers the library from outside the site. */
static bool is_on_the_machine(struct doctor *doctor, const struct catalogue_row *row)
{
    LIST_EACH_OF (const char, name, environment_visible_names(doctor))
        if (catalogue_name(name).row == row)
            return true;
    return false;
}

static void check(struct doctor *doctor, const struct distribution *user,
                  const struct requirement *requirement)
{
    struct arena *arena = doctor->arena;
    const struct catalogue_row *row = row_of_wheel(doctor, requirement->name);
    const struct distribution *installed = site_find(user->site, requirement->name);
    const char *lost = installed ? distribution_lost_file(installed) : NULL;
    /* libnvvm is never on the search path; checks/compile_files.c knows where it is looked for. */
    if (!row || (installed && !lost) || (!installed && str_equal(row->pattern, "libnvvm")) ||
        (!installed && ((requirement->extra && !is_chosen(doctor, user, requirement->extra)) ||
                        is_on_the_machine(doctor, row))))
        return;
    const struct home *home =
        home_of(&doctor->sites, user->files.count ? user->files.items[0] : user->site->dir, NULL);
    const char *cause = check_lookup_cause(arena, home, requirement->name);
    enum severity severity = !lost && (row->flags & ROW_ADD_ON) ? SEVERITY_WARNING : SEVERITY_ERROR;
    const char *state =
        lost ? str_printf(arena, "which has lost %s", lost)
             : str_printf(arena, "which has %s.so and is not installed", row->pattern);
    struct finding *earlier = table_get(&doctor->causes, cause);
    struct finding *finding =
        earlier
            ? earlier
            : doctor_add_finding(doctor, FINDING_LIBRARY_MISSING, severity, "%s %s requires %s, %s",
                                 user->name, user->version, requirement->name, state);
    if (earlier) {
        earlier->severity = severity < earlier->severity ? severity : earlier->severity;
        return;
    }
    finding->library = lost ? path_base(lost) : str_printf(arena, "%s.so", row->pattern);
    if (requirement->extra && !lost)
        finding_add_evidence(finding, "the other wheels of its extra '%s' are installed",
                             requirement->extra);
    remedy_install_wheel(finding, home, requirement->name, requirement->constraint);
    doctor_set_cause(doctor, finding, cause);
}

void check_requirements(struct doctor *doctor, const struct site *site)
{
    /* conda and Bazel supply what a wheel requires in their own ways. */
    enum installer installer = home_of(&doctor->sites, site->dir, NULL)->installer;
    LIST_EACH (const struct distribution, user, site->distributions)
        if (installer != INSTALLER_BAZEL &&
            (installer != INSTALLER_CONDA || str_glob_any("pip uv", user->installer)))
            LIST_EACH (const struct requirement, requirement, user->requirements)
                check(doctor, user, requirement);
}
