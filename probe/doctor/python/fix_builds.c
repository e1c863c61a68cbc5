/* Fixes that take another build of a package. */
#include "doctor/python/python.h"

/* "==2.4.1" is met by 2.4.1+cpu, and "===2.4.1" is not. */
static void add_word(struct arena *arena, struct fix *fix, const char *name,
                     const struct distribution *distribution)
{
    list_add(arena, &fix->words,
             str_printf(arena, "%s%s%s", name, strchr(distribution->version, '+') ? "===" : "==",
                        specifier_public(arena, distribution->version)));
}

void mend_cpu_build(struct facts *facts, struct finding *finding)
{
    const struct framework *framework = finding->about;
    struct arena *arena = facts->arena;
    const struct framework_row *row = framework->row;
    const struct distribution *own = framework->distribution;
    struct fix fix = {.env = install_env_of_package(facts, own)};
    int most = facts->target.cuda.count ? facts->target.cuda.part[0] : CUDA_USUAL_MAJOR + 1;
    int on_pypi = frameworks_cuda_on_pypi(arena, row, own->version);
    const char *name =
        row->for_gpu ? frameworks_for_major(arena, row->for_gpu,
                                            site_cuda_major(own->site) ? site_cuda_major(own->site)
                                                                       : CUDA_USUAL_MAJOR)
                     : NULL;
    if (framework->twin) {
        fix.words =
            list_of(arena, remedy_pinned_wheel(arena, own->site, framework->twin->name, ""));
        fix.dropped = list_of(arena, distribution_user(arena, own) ? NULL : own->name);
        fix.force = true;
        installer_add(finding, fix);
    } else if (!installer_takes_wheels(fix.env)) {
        fix_advise(finding,
                   "Install the build of %s for CUDA, in the way that this one came. On "
                   "conda-forge, its build string starts with cuda.",
                   own->name);
    } else if (!name) {
        fix_advise(finding, "%s", row->advice);
    } else if (!str_equal(requirement_name(arena, name), own->name) && !row->plugin) {
        fix_advise(finding, "Uninstall %s, and then install '%s', which has the same files.",
                   own->name, name);
    } else if (on_pypi && (on_pypi > most || !strchr(own->version, '+') ||
                           !str_equal(ELF_HOST_NAME, "x86_64"))) {
        fix_advise(finding,
                   "Install %s for CUDA %d from its project's own index; PyPI's build does not "
                   "serve here.",
                   own->name, most);
    } else {
        add_word(arena, &fix, name, own);
        LIST_EACH (const struct distribution, other, own->site->distributions)
            if (row->companions && str_glob_any(row->companions, other->name) &&
                strchr(other->version, '+'))
                add_word(arena, &fix, other->name, other);
        installer_add(finding, fix);
    }
}

/* Such as cupy-cuda12x for cupy-cuda13x; NULL if the name has no major in it. */
static const char *name_for_major(struct arena *arena, const char *name, int has, int wanted)
{
    const char *at = strstr(name, str_printf(arena, "cuda%d", has));
    at = at ? at + strlen("cuda") : strstr(name, str_printf(arena, "-cu%d", has));
    at = at ? at + strcspn(at, "0123456789") : NULL;
    return at ? str_printf(arena, "%.*s%d%s", (int)(at - name), name, wanted, at + 2) : NULL;
}

void remedy_older_builds(const struct facts *facts, struct finding *finding, int has, int wanted)
{
    struct arena *arena = facts->arena;
    LIST_EACH (const struct framework, framework, facts->python->frameworks) {
        const struct framework_row *row = framework->row;
        const char *name = framework->distribution->name;
        if (framework->cuda.part[0] != has || wanted < CUDA_USUAL_MAJOR - !!row->first_for[0] ||
            has != wanted + 1)
            continue;
        const char *other =
            row->first_for[0] && has < CUDA_USUAL_MAJOR + 2
                ? str_printf(arena, "%s<%s", name, row->first_for[has - CUDA_USUAL_MAJOR])
            : row->plugin ? frameworks_for_major(arena, row->for_gpu, wanted)
                          : name_for_major(arena, name, has, wanted);
        if (other)
            fix_advise(finding, "For CUDA %d, in a new environment: pip install '%s'", wanted,
                       other);
    }
}
