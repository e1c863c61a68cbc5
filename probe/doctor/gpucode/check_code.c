/* GPU code against the GPUs that it is to run on: what the driver refused, and what it would. */
#include "cuda/surroundings.h"
#include "doctor/driver/driver.h"
#include "doctor/gpucode/gpucode.h"
#include "doctor/python/python.h"
#include "formats/calls.h"
#include "knowledge/errors.h"
#include "knowledge/releases.h"

static const char *names_of(struct arena *arena, struct list gpus)
{
    struct list names = {0};
    LIST_EACH (const struct gpu, gpu, gpus)
        list_add_unique(arena, &names, str_printf(arena, "sm_%d", gpu->arch));
    return str_join(arena, names, ", ", SIZE_MAX);
}

/* `build` may be NULL, and `gpus` empty. */
static struct finding *report_misfit(struct report *report, const struct build *build,
                                     const char *title, const struct gpu_code *code,
                                     struct list gpus, struct code_fit fit, enum severity severity)
{
    struct arena *arena = report->arena;
    const struct target *target = &report->facts->target;
    const char *for_gpus = gpus.count ? names_of(arena, gpus) : "this GPU";
    struct release cuda = releases_cuda_of_ptx(fit.ptx);
    bool is_too_new = fit.fit == FIT_PTX_TOO_NEW;
    struct finding *finding =
        is_too_new
            ? report_add(report, FINDING_PTX_TOO_NEW, severity,
                         "%s has only PTX for %s, which is too new for the driver", title, for_gpus)
            : report_add(report, FINDING_NO_KERNEL_IMAGE, severity, "%s has no code for %s", title,
                         for_gpus);
    finding->package = build && build->owner ? build->owner->name : NULL;
    const struct gpu *first = gpus.count ? gpus.items[0] : NULL;
    const char *model = first && first->name
                            ? str_printf(arena, "; the %s is sm_%d", first->name, first->arch)
                            : "";
    if (code->parts.count && fit.failing < fit.parts)
        finding_add_evidence(finding, "%zu of its %zu parts cannot run%s", fit.failing, fit.parts,
                             model);
    else if (code->parts.count)
        finding_add_evidence(finding, "it has %s%s", code_words(arena, code), model);
    if (is_too_new && cuda.count)
        finding_add_evidence(
            finding, "PTX %s comes from CUDA %s, but the driver supports only CUDA %s",
            fit.ptx.text, cuda.text, target->cuda.count ? target->cuda.text : "an earlier one");
    if (is_too_new && releases_own_driver(cuda).count)
        fix_advise(finding, "Install driver %s or later, or change the build.",
                   releases_own_driver(cuda).text);
    rebuild_advise(finding, build, code, gpus);
    return finding;
}

static struct list gpus_of(struct arena *arena, const struct facts *facts,
                           const struct call_history *history)
{
    struct list gpus =
        history->start && history->start->gpus.count ? history->start->gpus : facts->target.gpus;
    size_t device = history->context ? (size_t)history->context->device : SIZE_MAX;
    struct list known = {0};
    for (size_t i = 0; i < gpus.count; i++)
        if (((struct gpu *)gpus.items[i])->arch && (device >= gpus.count || device == i))
            list_add(arena, &known, gpus.items[i]);
    return known;
}

static bool is_set(const struct call_event *call, const char *name, const char *value)
{
    return str_equal(surroundings_get(call->variables, name), value);
}

static void check_refusal(struct report *report, const struct refusal *refusal)
{
    struct arena *arena = report->arena;
    const struct call_event *call = refusal->call;
    const struct build *build = refusal->build;
    struct list gpus = gpus_of(arena, report->facts, refusal->history);
    const struct gpu *gpu = gpus.count ? gpus.items[0] : NULL;
    struct release cuda = report->facts->target.cuda;
    /* Eager loading offers the driver every part, also those that are for other GPUs. NCCL and
     * cuDNN ask for each of their kernels, to learn which there are. */
    bool is_offer =
        call->address && ((build && build->is_nvidias) ||
                          (is_set(call, "CUDA_MODULE_LOADING", "EAGER") && !call->kernel));
    if (is_offer &&
        (!build || !gpu || (build->is_nvidias && !build->code.parts.count) ||
         code_fit_for(&build->code, gpu->arch, cuda, report->facts->target.only_ptx).fit <=
             FIT_COMPILED))
        return;
    /* The same, where the process had too many handles to trace this one back to its image. */
    if (!call->file && !call->target && call->caller && catalogue_knows(call->caller) &&
        !str_after(path_base(call->caller), "libcudart") && !facts_has_failed(report->facts))
        return;
    /* A program may try one file after the other. */
    if (!call->address && list_has(refusal->history->made_up_for, call) &&
        !facts_has_failed(report->facts))
        return;
    struct code_fit fit = code_fit_for(&refusal->code, gpu ? gpu->arch : 0, cuda, false);
    /* Code that is made as the program runs may have been one of several tries. */
    enum severity severity = facts_has_failed(report->facts) || (call->file && !is_offer)
                                 ? SEVERITY_ERROR
                                 : SEVERITY_WARNING;
    const char *title = call->file
                            ? path_base(call->file)
                            : str_printf(arena, "an image that %s loads",
                                         call->caller ? path_base(call->caller) : "the program");
    struct finding *finding;
    if (call->code == ERROR_NO_IMAGE && is_set(call, "CUDA_FORCE_PTX_JIT", "1") &&
        fit.fit == FIT_NATIVE) {
        finding = report_add(
            report, FINDING_NO_KERNEL_IMAGE, severity,
            "CUDA_FORCE_PTX_JIT=1 shuts out cubins, and %s has no PTX for this GPU", title);
        if (facts_variable(report->facts, "CUDA_FORCE_PTX_JIT"))
            fix_add(finding, (struct fix){FIX_SET, .subject = "CUDA_FORCE_PTX_JIT"});
        else
            fix_advise(finding, "Unset it where it is set.");
    } else {
        fit.fit = call->code == ERROR_NO_IMAGE ? FIT_NONE : FIT_PTX_TOO_NEW;
        fit.failing = fit.parts;
        finding = report_misfit(report, build, title, &refusal->code, gpus, fit, severity);
    }
    finding_add_evidence(finding, "the driver refused %s with error %d",
                         refusal->kernel ? refusal->kernel : "it", call->code);
    if (call->file)
        finding_add_evidence(finding, "the file is %s", call->file);
    finding->is_refusal = true;
    finding_affects(finding, refusal->labels);
    report_blame(report, finding,
                 (struct culprit){CULPRIT_CODE, .name = build ? build->path : title});
}

void check_refusals(struct report *report)
{
    LIST_EACH (const struct refusal, refusal, report->facts->gpucode->refusals)
        if (refusal->call->code == ERROR_NO_IMAGE ||
            (refusal->call->code == ERROR_PTX_TOO_NEW && !refusal->ptx_user))
            check_refusal(report, refusal);
}

/* Modules that share no architecture are extras for particular GPUs, as torchao's are. */
static bool has_only_extras(struct arena *arena, const struct build *build)
{
    struct table seen = {0};
    LIST_EACH (const struct gpu_code, module, build->modules) {
        struct list targets = code_targets(arena, module, false);
        LIST_EACH (const char, target, targets)
            if (!table_first_time(arena, &seen, target))
                return false;
        if (!targets.count)
            return false;
    }
    return build->modules.count > 1 && build->source == SOURCE_DIRECTORY;
}

/* A run that the wrappers could follow has shown that such code was never asked for. */
static enum severity severity_of_misfit(const struct facts *facts, const struct build *build)
{
    bool was_seen = false;
    bool has_started = false;
    LIST_EACH (const struct call_history, history, facts->driver->histories) {
        was_seen |= history->has_code;
        has_started |= call_history_has_started(history);
    }
    if (build->is_add_on || build->is_dependency || has_only_extras(facts->arena, build) ||
        (build->source == SOURCE_LOG &&
         (!has_started || (facts->gpucode->refusals.count && facts->target.only_ptx))))
        return SEVERITY_NOTE;
    return build->source != SOURCE_LOG || facts_has_failed(facts) ? SEVERITY_ERROR
           : was_seen                                             ? SEVERITY_NOTE
                                                                  : SEVERITY_WARNING;
}

/* CUDA 13 packs all code so, and the check of the driver has its say on that. */
static void report_zstd(struct report *report, const struct build *build)
{
    const struct target *target = &report->facts->target;
    struct release least = releases_own_driver(release_parse(CODE_FIRST_ZSTD, NULL));
    if (release_compare(&build->cuda, &target->cuda, 1) > 0)
        return;
    struct finding *finding =
        report_add(report, FINDING_DRIVER_TOO_OLD, severity_of_misfit(report->facts, build),
                   "the GPU code of %s is packed with zstd, which driver %s cannot unpack",
                   build->title, target->release.text);
    finding_add_evidence(finding, "the file is %s", build->path);
    finding->library = build->title;
    finding_affects(finding, build->labels);
    fix_advise(finding, "Install driver %s or later, or build without nvcc's -compress-mode.",
               least.text);
}

static void check_build(struct report *report, const struct build *build)
{
    struct arena *arena = report->arena;
    const struct target *target = &report->facts->target;
    struct list gpus[FITS] = {0};
    struct code_fit fits[FITS] = {0};
    if (build->is_add_on && build->source != SOURCE_NAMED)
        return;
    LIST_EACH (const struct gpu, gpu, target->gpus) {
        struct code_fit fit = code_fit_of_build(build, gpu->arch, target);
        if (!gpu->arch)
            continue;
        list_add(arena, &gpus[fit.fit], gpu);
        fits[fit.fit] = fit;
        if (fit.fit <= FIT_COMPILED && fit.failing && build->source == SOURCE_NAMED &&
            build->builder != BUILDER_OTHERS)
            report_add(report, FINDING_NO_KERNEL_IMAGE, SEVERITY_NOTE,
                       "%zu of the %zu parts of %s cannot run on sm_%d; that is no fault if they "
                       "are for other GPUs",
                       fit.failing, fit.parts, build->title, gpu->arch);
    }
    if (gpus[FIT_ZSTD].count)
        report_zstd(report, build);
    for (enum fit fit = FIT_PTX_TOO_NEW; fit < FITS; fit++) {
        if (!gpus[fit].count || fit == FIT_ZSTD)
            continue;
        struct finding *finding =
            report_misfit(report, build, build->title, &build->code, gpus[fit], fits[fit],
                          severity_of_misfit(report->facts, build));
        finding_add_evidence(finding, "the file is %s", build->path);
        finding->library = build->title;
        finding_affects(finding, build->labels);
        struct culprit nvidias = {CULPRIT_NVIDIAS_CODE, .name = finding_id(finding)};
        if (build->is_nvidias && report_blaming(report, nvidias))
            finding->fixes.count = 0;
        if (build->is_nvidias)
            report_blame(report, finding, nvidias);
    }
    if (!gpus[FIT_COMPILED].count)
        return;
    struct finding *note = report_add(report, FINDING_PTX_COMPILED, SEVERITY_NOTE,
                                      "%s has only PTX for %s, so the driver compiles it at the "
                                      "first start, which can take minutes",
                                      build->title, names_of(arena, gpus[FIT_COMPILED]));
    note->library = build->title;
    finding_affects(note, build->labels);
    rebuild_advise(note, build, &build->code, gpus[FIT_COMPILED]);
    report_blame(report, note,
                 (struct culprit){CULPRIT_ONLY_PTX, .name = names_of(arena, gpus[FIT_COMPILED])});
}

/* A program may ask for the PTX of an earlier GPU, or compile nothing, so this is no error. */
static void check_compiler(struct report *report, const struct run_time_compiler *nvrtc, int arch)
{
    struct release first = releases_first_cuda(arch);
    int dropped = releases_dropped_in(arch);
    bool is_too_old = release_compare(&nvrtc->release, &first, 2) < 0;
    if (!is_too_old && (!dropped || nvrtc->release.part[0] < dropped))
        return;
    struct finding *finding =
        report_add(report, FINDING_TOOLKIT_MISMATCH, code_severity_of_compiler(nvrtc),
                   "NVRTC %s cannot compile for sm_%d", release_cut(&nvrtc->release, 2).text, arch);
    finding_add_evidence(finding, "that is %s", nvrtc->path);
    finding_affects(finding, nvrtc->labels);
    if (is_too_old)
        fix_advise(finding, "Use a build for CUDA %s or later.", first.text);
    else
        fix_advise(finding, "Use a build for CUDA %d, the last that has it.", dropped - 1);
}

void check_compiled_code(struct report *report)
{
    LIST_EACH (const struct run_time_compiler, nvrtc, report->facts->gpucode->compilers)
        LIST_EACH (const struct gpu, gpu, report->facts->target.gpus)
            if (gpu->arch)
                check_compiler(report, nvrtc, gpu->arch);
}

void check_compiled_ptx(struct report *report)
{
    const struct facts *facts = report->facts;
    LIST_EACH (const struct run_time_compiler, nvrtc, facts->gpucode->compilers) {
        if (!nvrtc->ptx_user)
            continue;
        bool is_refused = false;
        LIST_EACH (const struct refusal, refusal, facts->gpucode->refusals)
            is_refused |= str_equal(refusal->ptx_user, nvrtc->ptx_user);
        struct finding *finding =
            report_add(report, FINDING_PTX_TOO_NEW,
                       is_refused                    ? SEVERITY_ERROR
                       : nvrtc->source == SOURCE_LOG ? SEVERITY_NOTE
                                                     : SEVERITY_WARNING,
                       "NVRTC %s makes PTX that is too new for the driver, which supports CUDA %s",
                       release_cut(&nvrtc->release, 2).text, facts->target.cuda.text);
        finding_add_evidence(finding, "%s gives the driver that PTX, and asks for no cubin",
                             path_base(nvrtc->ptx_user));
        finding_affects(finding, nvrtc->labels);
        finding->is_refusal = is_refused;
        finding->about = nvrtc;
    }
}

void check_code(struct report *report)
{
    LIST_EACH (const struct build, build, report->facts->gpucode->builds)
        if (build->code.parts.count &&
            !report_blaming(report, (struct culprit){CULPRIT_CODE, .name = build->path}))
            check_build(report, build);
}
