/* Two wheels, such as -cu11 and -cu12, that both own one library: the last installed overwrote it.
 */
#include "doctor/checks.h"

static bool is_required(const struct distribution *distribution)
{
    LIST_EACH (const struct distribution, user, distribution->site->distributions)
        LIST_EACH (const struct requirement, requirement, user->requirements)
            if (!requirement->extra && str_equal(requirement->name, distribution->name) &&
                !str_after(user->name, "nvidia-"))
                return true;
    return false;
}

static void report(struct doctor *doctor, const struct distribution *one,
                   const struct distribution *other, const char *file)
{
    struct arena *arena = doctor->arena;
    const struct home *home = home_of(&doctor->sites, file, NULL);
    const struct distribution *kept = is_required(one) && !is_required(other) ? one : other;
    struct finding *finding = doctor_add_finding(doctor, FINDING_WHEEL_CONFLICT, SEVERITY_ERROR,
                                                 "%s and %s both own the same files in %s",
                                                 one->name, other->name, one->site->dir);
    finding_add_evidence(finding, "both RECORDs list %s; the wheel installed last overwrote it",
                         file);
    fix_advise(finding, "Remove both, as removing one deletes the other's files; then install the "
                        "one for your CUDA major.");
    struct fix removal = {FIX_COMMAND, .words = home_command(arena, home, "uninstall")};
    list_add(arena, &removal.words, one->name);
    list_add(arena, &removal.words, other->name);
    fix_add(finding, removal);
    fix_add(finding, (struct fix){FIX_INSTALL,
                                  .words = list_of(arena, str_printf(arena, "%s==%s", kept->name,
                                                                     kept->version)),
                                  .home = home, .chained = true});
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
