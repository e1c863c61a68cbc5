/* Fixes that take another build of a package. */
#include "doctor/python/python.h"

#include "knowledge/releases.h"
#include "knowledge/torch.h"
#include "knowledge/wheels.h"

/* "==2.4.1" is met by 2.4.1+cpu, and "===2.4.1" is not. */
static void add_word(struct arena *arena, struct fix *fix, const char *name,
                     const struct distribution *distribution)
{
    list_add(arena, &fix->words,
             str_printf(arena, "%s%s%s", name, strchr(distribution->version, '+') ? "===" : "==",
                        specifier_public(arena, distribution->version)));
}

/* Two variants of a project have the same files. The old one stays if a package requires it, and is
 * then written over. */
static void swap(struct facts *facts, struct finding *finding, const struct distribution *old,
                 const char *word)
{
    struct arena *arena = facts->arena;
    bool is_other = !str_equal(requirement_name(arena, word), old->name);
    installer_add(finding,
                  (struct fix){.env = install_env_of_package(facts, old),
                               .words = list_of(arena, word),
                               .shares_files = true,
                               .dropped = list_of(arena, is_other && !distribution_user(arena, old)
                                                             ? old->name
                                                             : NULL)});
}

bool remedy_build_for(struct facts *facts, struct finding *finding,
                      const struct distribution *package, int cuda)
{
    struct arena *arena = facts->arena;
    const char *word = package ? frameworks_build_for(package->name, cuda) : NULL;
    if (!word || str_equal(package->name, "torch") ||
        !installer_takes_wheels(install_env_of_package(facts, package)))
        return false;
    bool is_same = str_equal(requirement_name(arena, word), package->name);
    if (is_same ? specifier_holds(arena, word + strlen(package->name), package->version) != TRUTH_NO
                : distribution_user(arena, package) != NULL)
        return false;
    swap(facts, finding, package, word);
    return true;
}

/* The extra of a framework's plugin, with the plugin for the old major and its wheels removed. */
static struct fix plugin_replacement(struct facts *facts, const struct distribution *plugin,
                                     const struct framework_row *row, int cuda)
{
    struct arena *arena = facts->arena;
    struct fix fix = {.env = install_env_of_package(facts, plugin),
                      .words =
                          list_of(arena, str_printf(arena, "%s==%s",
                                                    frameworks_for_major(arena, row->for_gpu, cuda),
                                                    plugin->version)),
                      .dropped = distribution_leftovers(arena, plugin, cuda),
                      .next_cuda = cuda};
    list_add(arena, &fix.dropped, plugin->name);
    LIST_EACH (const struct requirement, requirement, plugin->requirements)
        if (distribution_has_part(arena, plugin, requirement))
            list_add(arena, &fix.dropped, requirement->name);
    return fix;
}

int remedy_latest_major(const struct facts *facts)
{
    int most = facts->target.cuda.count ? facts->target.cuda.part[0] : WHEELS_LAST_MAJOR;
    LIST_EACH (const struct gpu, gpu, facts->target.gpus) {
        int dropped = gpu->arch ? releases_dropped_in(gpu->arch) : 0;
        most = dropped && dropped <= most ? dropped - 1 : most;
    }
    return most;
}

bool remedy_one_major(struct facts *facts, struct finding *finding,
                      const struct distribution *mover, const struct distribution *stayer,
                      const char *wheel)
{
    struct arena *arena = facts->arena;
    const struct framework_row *plugs = frameworks_row_of_plugin(arena, mover->name);
    int cuda = distribution_major_in(wheel);
    int most = remedy_latest_major(facts);
    const char *torch =
        str_equal(mover->name, "torch") ? frameworks_build_for("torch", cuda) : NULL;
    /* A plugin is the smaller change. A torch that the driver does not run has a fix of its own. */
    bool is_torchs_turn =
        torch && frameworks_row(stayer->name) && frameworks_major_of(facts, mover) <= most;
    if (cuda < CUDA_USUAL_MAJOR || cuda > most || !(plugs || is_torchs_turn) ||
        strchr(stayer->version, '+') ||
        !installer_takes_wheels(install_env_of_package(facts, mover)))
        return false;
    struct fix fix = plugs ? plugin_replacement(facts, mover, plugs, cuda)
                           : torch_replacement(facts, mover, torch + strlen("torch"));
    /* The other's wheels lose their files with the removal, and come back with it. */
    const char *extra = NULL;
    LIST_EACH (const struct requirement, requirement, stayer->requirements)
        extra = str_equal(requirement->name, wheel) ? requirement->extra : extra;
    /* torch pins its wheels, and the last for a major may be too old for the other's release. */
    list_add(arena, &fix.words,
             str_printf(arena, "%s%s%s%s", stayer->name,
                        extra ? str_printf(arena, "[%s]", extra) : "",
                        plugs ? "==" : "<=", stayer->version));
    fix_caption(finding, "The fix moves %s to CUDA %d, which %s is built for%s.",
                plugs ? requirement_name(arena, plugs->for_gpu) : mover->name, cuda, stayer->name,
                plugs ? "" : ", and may take an earlier release of that");
    installer_add(finding, fix);
    return true;
}

/* The plugin for the major of the environment's libraries stays, or else the later one that the
 * driver runs. */
static void remove_a_plugin(struct facts *facts, struct finding *finding,
                            const struct rivals *rivals)
{
    struct arena *arena = facts->arena;
    int later = distribution_major_in(rivals->other->name);
    bool takes_later =
        later <= remedy_latest_major(facts) &&
        site_cuda_major(rivals->one->site) != distribution_major_in(rivals->one->name);
    const struct distribution *kept = takes_later ? rivals->other : rivals->one;
    const struct distribution *removed = takes_later ? rivals->one : rivals->other;
    int cuda = distribution_major_in(kept->name);
    struct fix fix =
        plugin_replacement(facts, removed, frameworks_row_of_plugin(arena, kept->name), cuda);
    if (!distribution_leftovers(arena, removed, cuda).count)
        fix.words.count = 0;
    installer_add(finding, fix);
}

void mend_rivals(struct facts *facts, struct finding *finding)
{
    const struct rivals *rivals = finding->about;
    if (!rivals->wheel) {
        remove_a_plugin(facts, finding, rivals);
        return;
    }
    if (frameworks_row(rivals->one->name))
        fix_advise(finding, "Ignore this if %s is meant to run without a GPU.", rivals->one->name);
    if (!remedy_one_major(
            facts, finding, rivals->one, rivals->other,
            resolution_twin_of(facts->arena, rivals->one->site, rivals->wheel)->name) &&
        !remedy_one_major(facts, finding, rivals->other, rivals->one, rivals->wheel))
        fix_advise(finding, "Give each an environment of its own.");
}

static void take_same_release(struct facts *facts, struct finding *finding,
                              const struct framework *framework, const char *name)
{
    struct arena *arena = facts->arena;
    const struct distribution *own = framework->distribution;
    struct fix fix = {.env = install_env_of_package(facts, own)};
    int most = remedy_latest_major(facts);
    int on_pypi = framework->row->is_torch
                      ? frameworks_cuda_of(arena, own->name, specifier_public(arena, own->version))
                      : 0;
    if (on_pypi && (on_pypi > most || !strchr(own->version, '+') || !ELF_MODEL_IS_X86)) {
        if (!remedy_torch_build(facts, finding, framework))
            fix_advise(finding,
                       "Install %s for CUDA %d from its project's own index; PyPI's build does not "
                       "serve here.",
                       own->name, most);
        return;
    }
    add_word(arena, &fix, name, own);
    LIST_EACH (const struct distribution, other, own->site->distributions)
        if (on_pypi && str_glob_any(TORCH_COMPANIONS, other->name) && strchr(other->version, '+'))
            add_word(arena, &fix, other->name, other);
    installer_add(finding, fix);
}

void mend_cpu_build(struct facts *facts, struct finding *finding)
{
    const struct framework *framework = finding->about;
    struct arena *arena = facts->arena;
    const struct framework_row *row = framework->row;
    const struct distribution *own = framework->distribution;
    struct fix fix = {.env = install_env_of_package(facts, own)};
    int cuda = site_cuda_major(own->site) ? site_cuda_major(own->site) : CUDA_USUAL_MAJOR;
    const char *name = row->for_gpu ? frameworks_for_major(arena, row->for_gpu, cuda) : NULL;
    if (framework->twin) {
        fix.words =
            list_of(arena, remedy_pinned_wheel(arena, own->site, framework->twin->name, ""));
        fix.dropped = list_of(arena, distribution_user(arena, own) ? NULL : own->name);
        fix.force = true;
        installer_add(finding, fix);
    } else if (framework->hidden && !str_equal(framework->hidden->name, own->name)) {
        fix.dropped = list_of(arena, own->name);
        installer_add(finding, fix);
    } else if (!installer_takes_wheels(fix.env)) {
        fix_advise(finding,
                   "Install the build of %s for CUDA, in the way that this one came. On "
                   "conda-forge, its build string starts with cuda.",
                   own->name);
    } else if (!name) {
        fix_advise(finding, "%s", row->advice);
    } else if (!str_equal(requirement_name(arena, name), own->name) && !row->plugin) {
        const char *build = frameworks_build_for(name, cuda);
        struct release series = release_parse(own->version, NULL);
        swap(facts, finding, own,
             frameworks_cuda_of(arena, name, own->version) == cuda
                 ? str_printf(arena, "%s==%s.*", name, release_cut(&series, 2).text)
             : build ? build
                     : name);
    } else {
        take_same_release(facts, finding, framework, name);
    }
}

void remedy_older_builds(const struct facts *facts, struct finding *finding, int has, int wanted)
{
    struct arena *arena = facts->arena;
    LIST_EACH (const struct framework, framework, facts->python->frameworks) {
        const struct framework_row *row = framework->row;
        const char *other = row->plugin && wanted >= CUDA_USUAL_MAJOR
                                ? frameworks_for_major(arena, row->for_gpu, wanted)
                                : frameworks_build_for(framework->distribution->name, wanted);
        if (other && framework->cuda.part[0] == has && has == wanted + 1)
            fix_advise(finding, "For CUDA %d, in a new environment: pip install '%s'", wanted,
                       other);
    }
}
