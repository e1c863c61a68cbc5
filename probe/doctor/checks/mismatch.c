/* Packages that do not go together: by their pins, by their files, or by their CUDA major. */
#include "doctor/checks/checks.h"
#include "doctor/facts/packages.h"
#include "doctor/fixes/remedies.h"

enum {
    NAMES_SHOWN = 3
};

static const char *cause_of_files(struct arena *arena, const struct distribution *distribution)
{
    return str_printf(arena, "files of %s", distribution->info);
}

static const char *cause_of_build(struct arena *arena, const struct distribution *distribution)
{
    return str_printf(arena, "build of %s", distribution->info);
}

const char *check_cause_in_packages(const struct report *report, const struct distribution *user,
                                    const struct distribution *provider)
{
    const char *causes[] = {provider ? cause_of_files(report->arena, provider) : NULL,
                            user ? cause_of_build(report->arena, user) : NULL};
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i] && table_get(&report->by_cause, causes[i]))
            return causes[i];
    return NULL;
}

/* The finding's fix replaces the distribution's files, and so mends what follows from those. */
static void claim(struct report *report, struct finding *finding,
                  const struct distribution *distribution)
{
    table_put(report->arena, &report->by_cause, cause_of_files(report->arena, distribution),
              finding);
}

/* What a run has got by with is no error. */
static enum severity severity_if(const struct report *report, bool breaks)
{
    return breaks && (!report->facts->command || facts_has_failed(report->facts))
               ? SEVERITY_ERROR
               : SEVERITY_WARNING;
}

static void replace(struct report *report, struct finding *finding, struct list removed,
                    struct list kept)
{
    struct arena *arena = report->arena;
    struct fix fix = {.env = install_env_of_package(&report->facts->sites, removed.items[0]),
                      .force = true};
    LIST_EACH (const struct distribution, distribution, removed) {
        list_add(arena, &fix.dropped, distribution->name);
        claim(report, finding, distribution);
    }
    LIST_EACH (const struct distribution, distribution, kept) {
        list_add(arena, &fix.words,
                 remedy_pinned_wheel(arena, distribution->site, distribution->name, ""));
        claim(report, finding, distribution);
    }
    installer_add(finding, fix);
}

void check_orphans(struct report *report)
{
    struct arena *arena = report->arena;
    LIST_EACH (const struct orphans, orphans, report->facts->orphans) {
        const struct framework *framework = orphans->framework;
        struct list names = {0};
        const char *overwritten = NULL;
        LIST_EACH (const struct distribution, wheel, orphans->wheels) {
            list_add(arena, &names, wheel->name);
            LIST_EACH (const struct distribution, twin, orphans->twins)
                LIST_EACH (const char, path, wheel->files)
                    overwritten = list_has_string(twin->files, path) &&
                                          site_owner(&report->facts->sites, path) == wheel
                                      ? path
                                      : overwritten;
        }
        /* One wheel that was put over its twin is a conflict. */
        if (orphans->wheels.count == 1 && orphans->twins.count &&
            (((struct distribution *)orphans->wheels.items[0])->overlaps.count ||
             ((struct distribution *)orphans->twins.items[0])->overlaps.count))
            continue;
        struct finding *finding = report_add(
            report, FINDING_PACKAGE_MISMATCH, severity_if(report, orphans->in_use || overwritten),
            "%s is for CUDA %d, and %zu wheel%s of CUDA %d that nothing requires %s left over",
            distribution_title(arena, framework->distribution), framework->cuda.part[0],
            names.count, names.count > 1 ? "s" : "", orphans->cuda, names.count > 1 ? "are" : "is");
        finding_add_evidence(finding, "%s", str_join(arena, names, ", ", NAMES_SHOWN));
        if (orphans->in_use || overwritten)
            finding_add_evidence(finding, "%s is theirs, and is what loads",
                                 overwritten ? overwritten : orphans->in_use);
        replace(report, finding, orphans->wheels, orphans->twins);
    }
}

/* Two wheels, such as -cu11 and -cu12, both own one library: the last installed overwrote it. */
static void report_conflict(struct report *report, const struct distribution *one,
                            const struct distribution *other, const char *file)
{
    struct arena *arena = report->arena;
    bool fits = distribution_cuda(report->facts->machine, one) == site_cuda_major(one->site);
    const struct distribution *kept =
        distribution_user(arena, one) || (fits && !distribution_user(arena, other)) ? one : other;
    const struct distribution *removed = kept == one ? other : one;
    struct finding *finding = report_add(report, FINDING_WHEEL_CONFLICT, SEVERITY_ERROR,
                                         "%s and %s both own the same files in %s", one->name,
                                         other->name, one->site->dir);
    finding_add_evidence(finding, "both RECORDs list %s; the wheel installed last overwrote it",
                         file);
    if (distribution_user(arena, removed)) {
        fix_advise(finding,
                   "%s requires %s, and %s requires %s. Give each an environment of its own, or "
                   "take builds for one CUDA major.",
                   distribution_user(arena, kept)->name, kept->name,
                   distribution_user(arena, removed)->name, removed->name);
        claim(report, finding, one);
        claim(report, finding, other);
        return;
    }
    fix_advise(finding, "The fix removes %s, and puts the files of %s back.", removed->name,
               kept->name);
    replace(report, finding, list_of(arena, removed), list_of(arena, kept));
}

void check_wheel_conflicts(struct report *report)
{
    struct list sites = {0};
    LIST_EACH (const struct distribution, distribution, report->facts->distributions)
        if (!list_has(sites, distribution->site))
            list_add(report->arena, &sites, distribution->site);
    LIST_EACH (const struct site, site, sites)
        LIST_EACH (const struct distribution, last, site->distributions)
            LIST_EACH (const struct overlap, overlap, last->overlaps)
                if (catalogue_knows(overlap->file) &&
                    !check_cause_in_packages(report, NULL, last) &&
                    (list_has(report->facts->distributions, last) ||
                     list_has(report->facts->distributions, overlap->earlier)))
                    report_conflict(report, overlap->earlier, last, overlap->file);
}

void check_overwritten(struct report *report)
{
    LIST_EACH (const struct overwritten, file, report->facts->overwritten) {
        const struct distribution *owner = file->owner;
        if (check_cause_in_packages(report, NULL, owner))
            continue;
        struct finding *finding = report_add(
            report, FINDING_PACKAGE_MISMATCH,
            severity_if(report, file->release.count || file->is_lost), "%s, which %s installed, %s",
            path_base(file->path), distribution_title(report->arena, owner),
            file->is_lost ? "is gone" : "has been replaced");
        finding_add_evidence(finding, "%s %s%s", file->path,
                             file->is_lost         ? "is in its RECORD"
                             : file->release.count ? "is of release "
                                                   : "has another size than the RECORD says",
                             file->release.text);
        remedy_install_wheel(finding, install_env_of_package(&report->facts->sites, owner),
                             owner->name, "");
        claim(report, finding, owner);
    }
}

static bool is_cudas(const struct distribution *distribution)
{
    return distribution_is_nvidias(distribution->name) || frameworks_row(distribution->name) ||
           str_glob_any("jax jax-cuda* triton cuda-bindings numba-cuda", distribution->name);
}

static bool breaks(struct arena *arena, const struct distribution *user,
                   const struct requirement *requirement)
{
    const struct distribution *installed = site_find(user->site, requirement->name);
    return installed && installed != user &&
           specifier_holds(arena, requirement->constraint, installed->version) == TRUTH_NO;
}

/* pip does not record extras, so one of those counts only if no other allows what is installed. */
static bool is_broken(struct arena *arena, const struct distribution *user,
                      const struct requirement *requirement)
{
    LIST_EACH (const struct requirement, other, user->requirements)
        if (requirement->extra && str_equal(other->name, requirement->name) &&
            (!other->extra || !breaks(arena, user, other)))
            return false;
    return breaks(arena, user, requirement) &&
           (!requirement->extra ||
            (str_equal(user->name, "jax") && str_after(requirement->name, "jax-cuda")));
}

static bool links_against(struct facts *facts, const struct distribution *user,
                          const struct distribution *provider)
{
    LIST_EACH (const char, path, user->files)
        LIST_EACH (const char, name, machine_file(facts->machine, path)->links.needed)
            LIST_EACH (const char, file, provider->files)
                if (str_equal(path_base(file), name))
                    return true;
    return false;
}

/* A framework's companion has a release for each of the framework's, which the installer finds. */
static bool can_follow(struct arena *arena, const struct distribution *user,
                       const struct distribution *framework)
{
    const char *companions = frameworks_row(framework->name)->companions;
    if (!companions || !str_glob_any(companions, user->name))
        return false;
    LIST_EACH_OF (const struct distribution, other, site_all(arena, user->site)) {
        const struct requirement *pin = distribution_requirement(other, framework->name);
        if (pin && breaks(arena, other, pin) && !str_glob_any(companions, other->name))
            return false;
    }
    return !strchr(framework->version, '+');
}

/* The wheels that a release for another CUDA major would leave, and those that share their files.
 */
static struct list left_behind(struct report *report, const struct distribution *framework,
                               const char *version)
{
    struct arena *arena = report->arena;
    int next =
        version ? frameworks_cuda_on_pypi(arena, frameworks_row(framework->name), version) : 0;
    struct list names = {0};
    int cuda;
    LIST_EACH (const struct distribution, wheel, framework->site->distributions) {
        const struct catalogue_row *row = next ? wheels_row_of(arena, wheel->name, &cuda) : NULL;
        if (!row || cuda == next || !distribution_leads_to(arena, framework, wheel->name))
            continue;
        list_add(arena, &names, wheel->name);
        if (row->suffix == SUFFIX_ALWAYS || (cuda <= CUDA_USUAL_MAJOR && next <= CUDA_USUAL_MAJOR))
            list_add_unique(arena, &names, catalogue_wheel(arena, row, next));
    }
    return names;
}

static void mend_pin(struct report *report, struct finding *finding,
                     const struct distribution *user, const struct requirement *requirement)
{
    struct arena *arena = report->arena;
    const struct distribution *installed = site_find(user->site, requirement->name);
    bool follows = frameworks_row(installed->name) && can_follow(arena, user, installed);
    const struct install_env *env =
        install_env_of_package(&report->facts->sites, follows ? user : installed);
    struct fix fix = {.env = env,
                      .words = list_of(arena, str_printf(arena, "%s%s", installed->name,
                                                         requirement->constraint))};
    if (!installer_takes_wheels(env)) {
        fix_advise(finding,
                   "Install %s in the way that it came, or a release of %s that is for this one.",
                   (const char *)fix.words.items[0], user->name);
        return;
    }
    if (follows) {
        bool is_ahead = !*requirement->constraint ||
                        specifier_wants_later(arena, requirement->constraint, installed->version);
        fix.words =
            list_of(arena, str_printf(arena, "%s%c%s%s", user->name, is_ahead ? '<' : '>',
                                      specifier_public(arena, user->version),
                                      frameworks_ceiling(arena, user->name, installed->version)));
        list_add(arena, &fix.words,
                 str_printf(arena, "%s==%s", installed->name, installed->version));
    } else if (!*requirement->constraint) {
        fix_advise(finding, "Install a build of %s for the CUDA release of %s.", user->name,
                   installed->name);
        return;
    } else if (frameworks_row(installed->name)) {
        fix_advise(finding,
                   "Use a release of %s that is built for %s, or go back to the %s that it needs.",
                   user->name, distribution_title(arena, installed), installed->name);
        fix.dropped =
            left_behind(report, installed, specifier_highest(arena, requirement->constraint));
    }
    if (strchr(requirement->constraint, '+') || strchr(installed->version, '+'))
        fix_advise(finding, "From the index that %s came from, install: %s", installed->name,
                   (const char *)fix.words.items[0]);
    else
        installer_add(finding, fix);
}

static void report_pin(struct report *report, const struct distribution *user,
                       const struct requirement *requirement)
{
    struct arena *arena = report->arena;
    const struct distribution *installed = site_find(user->site, requirement->name);
    const struct distribution *asker = requirement->asker ? requirement->asker : user;
    bool is_nvidias = distribution_is_nvidias(installed->name);
    bool is_bound = !is_nvidias &&
                    (links_against(report->facts, user, installed) || str_after(user->name, "jax"));
    if (!is_cudas(installed) ||
        !(is_cudas(user) || is_bound || (is_nvidias && user->files.count)) ||
        check_cause_in_packages(report, NULL, installed))
        return;
    struct finding *finding = report_add(
        report, FINDING_PACKAGE_MISMATCH,
        severity_if(report,
                    is_bound || (is_nvidias && specifier_wants_later(arena, requirement->constraint,
                                                                     installed->version))),
        "%s %s %s%s, and %s is installed", distribution_title(arena, asker),
        is_bound ? "is built for" : "requires", installed->name, requirement->constraint,
        installed->version);

    mend_pin(report, finding, user, requirement);
    finding =
        report_set_cause(report, finding, cause_of_build(arena, is_nvidias ? installed : user));
    if (is_nvidias)
        claim(report, finding, installed);
}

/* A package need not pin the framework that it is linked against. */
static void check_major(struct report *report, const struct distribution *user,
                        const struct framework *framework)
{
    struct arena *arena = report->arena;
    const struct distribution *own = framework->distribution;
    int cuda = framework->row->companions && user != own &&
                       str_glob_any(framework->row->companions, user->name)
                   ? distribution_cuda(report->facts->machine, user)
                   : 0;
    if (!cuda || !framework->cuda.count || cuda == framework->cuda.part[0] || user->is_fresh ||
        own->is_fresh || site_find(user->site, own->name) != own ||
        check_cause_in_packages(report, user, NULL))
        return;
    struct finding *finding =
        report_add(report, FINDING_PACKAGE_MISMATCH, severity_if(report, true),
                   "%s is built for CUDA %d, and %s for CUDA %s", distribution_title(arena, user),
                   cuda, distribution_title(arena, own), framework->cuda.text);
    mend_pin(report, finding, user, &(struct requirement){own->name, .constraint = ""});
    report_set_cause(report, finding, cause_of_build(arena, user));
}

void check_pins(struct report *report)
{
    LIST_EACH (const struct distribution, user, report->facts->distributions)
        LIST_EACH (const struct requirement, requirement, user->requirements)
            if (!str_equal(user->installer, "conda") && is_broken(report->arena, user, requirement))
                report_pin(report, user, requirement);
    LIST_EACH (const struct framework, framework, report->facts->frameworks)
        LIST_EACH (const struct distribution, user, report->facts->distributions)
            check_major(report, user, framework);
}
