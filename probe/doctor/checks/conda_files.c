/* A conda package that has lost a library, which shows in the links that lead to it. */
#include "doctor/checks.h"
#include "doctor/packages/conda.h"

void check_conda_files(struct doctor *doctor, struct list dangling)
{
    LIST_EACH (const char, link, dangling) {
        const char *prefix = catalogue_knows(link) && catalogue_name(link).version.count
                                 ? conda_prefix_of(doctor->arena, link)
                                 : NULL;
        struct conda_package owner = prefix ? conda_owner(doctor->machine, prefix, path_base(link))
                                            : (struct conda_package){0};
        if (!owner.name)
            continue;
        const struct home *home = home_of(&doctor->sites, link, NULL);
        struct finding *finding = doctor_add_finding(
            doctor, FINDING_LIBRARY_MISSING, SEVERITY_ERROR,
            "the package %s has lost the file that %s leads to", owner.name, link);
        finding->library = path_base(link);
        fix_add(finding, (struct fix){FIX_INSTALL,
                                      .words = list_of(doctor->arena,
                                                       str_printf(doctor->arena, "%s%s", owner.name,
                                                                  owner.constraint)),
                                      .home = home, .force = true});
        doctor_set_cause(doctor, finding, check_lookup_cause(doctor->arena, home, owner.name));
    }
}
