#include "doctor/gpucode/gpucode.h"

#include "doctor/loading/loading.h"
#include "doctor/steps.h"
#include "knowledge/releases.h"

/* What it has stays. Each entry is such as "90a". */
static struct list all_targets(struct arena *arena, const struct gpu_code *code, struct list gpus)
{
    struct list targets = {0};
    LIST_EACH_OF (const char, name, code_targets(arena, code, false))
        list_add_unique(arena, &targets, str_after(name, "sm_"));
    LIST_EACH (const struct gpu, gpu, gpus)
        list_add_unique(arena, &targets, str_printf(arena, "%d", gpu->arch));
    return targets;
}

static const char *flag_for(struct arena *arena, enum builder builder, struct list targets)
{
    const char *list = builders_architectures(arena, builder, targets);
    return builder == BUILDER_NVCC    ? list
           : builder == BUILDER_TORCH ? str_printf(arena, "TORCH_CUDA_ARCH_LIST='%s'", list)
           : builder == BUILDER_BAZEL ? str_printf(arena, "--@rules_cuda//cuda:archs='%s'", list)
                                      : str_printf(arena, "-DCMAKE_CUDA_ARCHITECTURES='%s'", list);
}

/* Which toolkits build for all the GPUs, as a phrase; NULL if the build's own is known to. */
static const char *toolkits_for(struct arena *arena, struct release own, struct list gpus)
{
    const struct gpu *oldest = gpus.items[0];
    struct release first = {0};
    LIST_EACH (const struct gpu, gpu, gpus) {
        struct release needed = releases_first_cuda(gpu->arch);
        first = release_compare(&needed, &first, 2) >= 0 ? needed : first;
        oldest = gpu->arch < oldest->arch ? gpu : oldest;
    }
    int dropped = releases_dropped_in(oldest->arch);
    if (dropped && first.part[0] >= dropped)
        return str_printf(
            arena, "CUDA %d for sm_%d, and another for CUDA %s or later, as no toolkit serves both",
            dropped - 1, oldest->arch, first.text);
    if (dropped && (!own.count || own.part[0] >= dropped))
        return str_printf(arena, "CUDA %d, as CUDA %d has dropped sm_%d", dropped - 1, dropped,
                          oldest->arch);
    bool is_enough = own.count && (own.part[0] > first.part[0] ||
                                   (own.count > 1 && release_compare(&own, &first, 2) >= 0));
    return is_enough || dropped ? NULL : str_printf(arena, "CUDA %s or later", first.text);
}

void rebuild_advise(struct finding *finding, const struct build *build, const struct gpu_code *code,
                    struct list gpus)
{
    struct arena *arena = finding->arena;
    if (!gpus.count) {
        fix_advise(finding,
                   "Build it for this GPU's architecture, such as with nvcc -arch=native.");
        return;
    }
    struct list wanted = all_targets(arena, &(struct gpu_code){0}, gpus);
    const char *names = str_printf(arena, "sm_%s", str_join(arena, wanted, " and sm_", SIZE_MAX));
    const char *toolkits = toolkits_for(arena, build ? build->cuda : (struct release){0}, gpus);
    if (!build) {
        fix_advise(finding,
                   "Have it compiled to a cubin for %s, and clear any cache of compiled kernels.",
                   names);
    } else if (build->builder == BUILDER_OTHERS) {
        fix_advise(finding, "Install a build of %s that has %s%s%s.",
                   build->is_nvidias ? "NVIDIA's libraries"
                   : build->owner    ? build->owner->name
                                     : build->title,
                   names, toolkits ? ": one for " : ", or build it from source",
                   toolkits ? toolkits : "");
    } else {
        struct list targets = all_targets(arena, code, gpus);
        fix_advise(
            finding, "Build %s with: %s", build->title,
            flag_for(arena, build->builder, build->builder == BUILDER_NVCC ? wanted : targets));
        if (build->builder == BUILDER_NVCC)
            fix_advise(finding, "In CMake, that is: %s", flag_for(arena, BUILDER_CMAKE, targets));
        if (toolkits)
            fix_advise(finding, "That takes %s.", toolkits);
    }
}

static void lead_to_builtins(struct facts *facts, struct finding *finding,
                             const struct run_time_compiler *nvrtc)
{
    LIST_EACH (const struct lookup_context, context, facts->loading->lookups) {
        if (!context->env || !str_equal(context->lookup->decision.caller, nvrtc->ptx_user))
            continue;
        fix_caption(finding, "That NVRTC does not find its own builtins, which the fix repairs.");
        remedy_by_cudaresolve(context, finding);
        return;
    }
}

void mend_compiled_ptx(struct facts *facts, struct finding *finding)
{
    struct arena *arena = facts->arena;
    const struct run_time_compiler *nvrtc = finding->about;
    const struct release *cuda = &facts->target.cuda;
    const struct distribution *wheel = site_owner(facts, nvrtc->path);
    struct fix fix = {.env = install_env_of(facts, nvrtc->path, NULL)};
    if (wheel && distribution_is_nvidias(wheel->name) && installer_takes_wheels(fix.env)) {
        fix.words = list_of(
            arena, str_printf(arena, "%s<%d.%d", wheel->name, cuda->part[0], cuda->part[1] + 1));
        installer_add(finding, fix);
        if (str_equal(cuda->text, WHEELS_NVRTC_WITHOUT_RUN_PATH) && steps_are_in(finding))
            lead_to_builtins(facts, finding, nvrtc);
    } else {
        fix_advise(finding,
                   install_env_is_conda(fix.env) ? "Install cuda-version=%s in the conda prefix."
                                                 : "Have the NVRTC of CUDA %s found first.",
                   cuda->text);
    }
    fix_advise(finding, "Driver %s or later would serve too.",
               releases_own_driver(release_cut(&nvrtc->release, 2)).text);
}
