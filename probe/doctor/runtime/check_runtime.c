/* What the machine shows about an error that the command has printed. */
#include "common/cause.h"
#include "doctor/driver/driver.h"
#include "doctor/runtime/runtime.h"
#include "doctor/text/text.h"
#include "formats/calls.h"
#include "formats/secrets.h"

enum {
    NAMES_SHOWN = 8,
    MIB = 1 << 20,
    DOCKERS_SHARED_MEMORY = 64 * MIB
};

static void mend_setting(struct finding *finding, const struct run_variable *setting)
{
    if (setting->is_inherited)
        fix_add(finding, (struct fix){FIX_SET, .subject = setting->name});
    else
        fix_advise(finding, "The command sets %s itself: change it there.", setting->name);
}

void check_cache(struct report *report)
{
    const struct cache_fault *cache = &report->facts->runtime->cache;
    if (!cache->path)
        return;
    struct finding *finding =
        report_add(report, FINDING_CACHE_UNUSABLE, SEVERITY_ERROR,
                   "the cache of compiled kernels cannot be used, as %s", cache->obstacle);
    finding->topic = ABOUT_CACHE;
    finding->is_named = true;
    if (cache->is_damaged) {
        finding_add_evidence(finding, "that is %s", cache->path);
        fix_advise(finding, "Delete that cache, which is filled again, or start another.");
    }
    finding_add_evidence(finding, "%s moves that cache", cache->variable);
    if (cache->spare)
        fix_replace(finding, cache->variable, facts_variable(report->facts, cache->variable),
                    cache->spare);
    else
        fix_advise(finding, "Set %s to a directory that can be written, and is not mounted noexec.",
                   cache->variable);
    report_claim(report, finding, (struct culprit){.kind = CULPRIT_CACHE});
}

void check_interface(struct report *report)
{
    const struct runtime_facts *runtime = report->facts->runtime;
    if (!runtime->interface.value)
        return;
    struct finding *finding = report_add(report, FINDING_NCCL_SETUP, SEVERITY_ERROR,
                                         "%s is '%s', which gives NCCL no network interface",
                                         runtime->interface.name, runtime->interface.value);
    finding->topic = ABOUT_INTERFACE;
    finding_add_evidence(finding, "the interfaces here are %s",
                         str_join(report->arena, runtime->interfaces, ", ", NAMES_SHOWN));
    mend_setting(finding, &runtime->interface);
}

/* A vague error is laid to /dev/shm only if that is as small as Docker makes it, or is full. */
void check_shared_memory(struct report *report)
{
    const struct runtime_facts *runtime = report->facts->runtime;
    const struct sign *sign = runtime->signs[ABOUT_SHARED_MEMORY];
    bool is_vague = sign && sign->sense.rank == RANK_SYMPTOM;
    if (!runtime->shared_size || (is_vague && (runtime->shared_free > DOCKERS_SHARED_MEMORY ||
                                               report->facts->text->told == TOLD_CAUSE)))
        return;
    struct finding *finding =
        report_add(report, FINDING_SHARED_MEMORY, SEVERITY_ERROR,
                   "the program ran out of /dev/shm; it has %lu MiB, of which %lu are free now",
                   runtime->shared_size / MIB, runtime->shared_free / MIB);
    finding->topic = ABOUT_SHARED_MEMORY;
    uint64_t size = runtime->shared_size >> 30 > 4 ? 2 * (runtime->shared_size >> 30) : 8;
    if (facts_variable(report->facts, "KUBERNETES_SERVICE_HOST"))
        fix_advise(finding, "Mount an emptyDir with 'medium: Memory' at /dev/shm.");
    else if (report->facts->target.in_container)
        fix_advise(finding, "Start the container with --shm-size=%lug, or with --ipc=host.", size);
    else
        fix_advise(finding,
                   "Use fewer workers, or run as root: mount -o remount,size=%lug /dev/shm", size);
}

static const char *who_limits(const struct report *report)
{
    const struct runtime_facts *runtime = report->facts->runtime;
    struct list variables = runtime->start->variables;
    const char *visible = surroundings_get(variables, "CUDA_VISIBLE_DEVICES");
    const char *given = surroundings_get(variables, "NVIDIA_VISIBLE_DEVICES");
    bool has_more = runtime->gpus.count > runtime->start->gpus.count;
    if (runtime->gpus.is_in_mig_mode)
        return "the GPU is in MIG mode, where a process sees only one instance of it";
    if (visible && (has_more || !runtime->gpus.count))
        return str_printf(report->arena, "CUDA_VISIBLE_DEVICES is '%s'%s", visible,
                          surroundings_get(variables, "SLURM_JOB_ID") ? ", in a job of Slurm's"
                                                                      : "");
    if (surroundings_get(variables, "SLURM_JOB_ID"))
        return "that is what Slurm has given the job; --gres=gpu:N asks for more";
    if (given && !str_glob_any("all void", given))
        return str_printf(report->arena, "the container was started with NVIDIA_VISIBLE_DEVICES=%s",
                          given);
    return report->facts->target.in_container ? "the container has no more"
                                              : "no variable hides any other";
}

static void check_count(struct report *report)
{
    const struct runtime_facts *runtime = report->facts->runtime;
    const struct sign *sign = runtime->signs[ABOUT_GPU_COUNT];
    size_t count = runtime->start->gpus.count;
    struct finding *finding = NULL;
    if (runtime->start->code && runtime->gpus.lacks_instance) {
        finding = report_add(report, FINDING_GPU_UNREACHABLE, SEVERITY_ERROR,
                             "the GPU is in MIG mode, and has no instance");
        fix_advise(finding, "As root, make one with 'nvidia-smi mig -cgi PROFILE -C', or leave "
                            "that mode with 'nvidia-smi -mig 0'.");
    } else if (sign && sign->sense.rank < RANK_SYMPTOM && count) {
        finding = report_add(report, sign->sense.kind, SEVERITY_ERROR, "%s; it sees %s",
                             sign->sense.meaning, str_counted(report->arena, count, "GPU"));
        finding_add_evidence(finding, "%s", who_limits(report));
        fix_advise(finding, "%s", sign->sense.advice);
    }
    if (finding)
        finding->topic = ABOUT_GPU_COUNT;
}

/* The command's own memory is free again by now. Others are to blame if they have half of it. */
static void check_memory(struct report *report)
{
    const struct facts *facts = report->facts;
    const struct gpu_use *use = &facts->runtime->gpus;
    bool has_run_out = facts->runtime->signs[ABOUT_GPU_MEMORY];
    LIST_EACH (const struct call_history, history, facts->driver->histories)
        LIST_EACH (const struct call_event, call, history->failures)
            has_run_out |= cause_of(report->arena, call).topic == ABOUT_GPU_MEMORY;
    if (!has_run_out || use->used * 10 <= use->total)
        return;
    bool is_full = use->used * 2 >= use->total;
    struct finding *finding = report_add(
        report, FINDING_GPU_FULL, is_full ? SEVERITY_ERROR : SEVERITY_WARNING,
        "other processes hold %ld of the %ld MiB of GPU %s", use->used, use->total, use->index);
    finding->topic = is_full ? ABOUT_GPU_MEMORY : ABOUT_NOTHING;
    finding_add_evidence(finding, "%s",
                         use->holders.count
                             ? str_join(report->arena, use->holders, "; ", NAMES_SHOWN / 2)
                             : "nvidia-smi does not show which, as happens in a container");
    fix_advise(finding, "Wait for them, or choose another GPU with CUDA_VISIBLE_DEVICES.");
}

void check_gpu_use(struct report *report)
{
    if (report->facts->runtime->start)
        check_count(report);
    check_memory(report);
}

/* Of a list of options, only the ones that the error quotes go. Returns NULL if that is all or
 * none of them, or if the rest may not be shown. */
static const char *other_options(struct arena *arena, const struct setting_fault *fault)
{
    if (!fault->error)
        return NULL;
    struct list all = str_split(arena, fault->variable.value, " ");
    struct list rest = {0};
    LIST_EACH (const char, option, all) {
        if (*option && !str_after(option, "--"))
            return NULL;
        if (*option && !strstr(fault->error, str_slice(arena, option, strcspn(option, "="))))
            list_add(arena, &rest, option);
    }
    const char *value = str_join(arena, rest, " ", SIZE_MAX);
    return rest.count && rest.count < all.count && str_equal(secrets_hide(arena, value), value)
               ? value
               : NULL;
}

/* The program may need more than the whole GPU has, so a limit is only a warning. */
void check_run_setting(struct report *report)
{
    const struct facts *facts = report->facts;
    const struct setting_fault *fault = &facts->runtime->setting;
    const struct run_variable *variable = &fault->variable;
    const struct finding *other = facts->command ? report_first_error(report) : NULL;
    /* A miss that merely came last does not outweigh the error that has ended the command. */
    if (!variable->value ||
        (other && (!fault->error || other->is_named || other->is_refusal || !other->subject)))
        return;
    bool is_fatal = facts_has_failed(facts) && !fault->limits_memory;
    const struct sense *sense = fault->sense;
    const char *meaning =
        sense ? sense->meaning
              : str_printf(report->arena,
                           fault->limits_memory
                               ? "the program ran out of the GPU memory that %s allows it"
                               : "the program does not take the value of %s",
                           variable->name);
    struct finding *finding =
        report_add(report, sense ? sense->kind : FINDING_BAD_SETTING,
                   is_fatal ? SEVERITY_ERROR : SEVERITY_WARNING, "%s", meaning);
    finding->topic = fault->limits_memory ? ABOUT_NOTHING : ABOUT_SETTING;
    finding->is_named = true;
    if (fault->error)
        finding_add_evidence(finding, "the output says: %s", fault->error);
    else
        finding_add_evidence(finding, "%s is '%s'", variable->name,
                             secrets_hide(report->arena, variable->value));
    if (sense)
        fix_advise(finding, "%s", sense->advice);
    else
        fix_advise(finding, "%s it, or do without it.", fault->limits_memory ? "Raise" : "Correct");
    const char *rest = other_options(report->arena, fault);
    if (rest)
        fix_replace(finding, variable->name, NULL, rest);
    else
        mend_setting(finding, variable);
}

void check_switches(struct report *report)
{
    const struct facts *facts = report->facts;
    enum severity severity = !driver_is_left_idle(facts) || signs_point_elsewhere(facts)
                                 ? SEVERITY_NOTE
                             : facts_has_failed(facts) ? SEVERITY_ERROR
                                                       : SEVERITY_WARNING;
    LIST_EACH (const struct run_variable, setting, facts->runtime->switches) {
        struct finding *finding = report_add(report, FINDING_GPU_HIDDEN, severity,
                                             "%s is '%s', which keeps %s off the GPU",
                                             setting->name, setting->value, setting->title);
        if (severity != SEVERITY_ERROR)
            fix_advise(finding, "Ignore this if it is meant to run without a GPU.");
        mend_setting(finding, setting);
    }
}
