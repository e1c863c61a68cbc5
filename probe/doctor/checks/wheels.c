/* Two wheels, such as -cu11 and -cu12, that both own one library: the last installed overwrote it.
 */
#include "doctor/remedies.h"

/* An installed package that requires it; or NULL. */
static const struct distribution *user_of(const struct distribution *distribution)
{
    LIST_EACH (const struct distribution, user, distribution->site->distributions)
        LIST_EACH (const struct requirement, requirement, user->requirements)
            if (!requirement->extra && str_equal(requirement->name, distribution->name))
                return user;
    return NULL;
}

static void report(struct doctor *doctor, const struct distribution *one,
                   const struct distribution *other, const char *file)
{
    const struct distribution *kept = user_of(one) ? one : other;
    const struct distribution *removed = kept == one ? other : one;
    struct finding *finding = doctor_add_finding(doctor, FINDING_WHEEL_CONFLICT, SEVERITY_ERROR,
                                                 "%s and %s both own the same files in %s",
                                                 one->name, other->name, one->site->dir);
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
    remedy_install_wheel(finding, home_of(&doctor->sites, file, NULL), kept->name, "");
    struct fix *install = finding->fixes.items[finding->fixes.count - 1];
    install->dropped = list_of(doctor->arena, removed->name);
}

void check_wheels(struct doctor *doctor, const struct site *site)
{
    LIST_EACH (const struct distribution, distribution, site->distributions) {
        LIST_EACH (const char, file, distribution->files) {
            const struct distribution *last = table_get(&site->by_file, file);
            if (last != distribution && catalogue_knows(file))
                report(doctor, distribution, last, file);
        }
    }
}
