#include "common/cause.h"

#include "common/format.h"

#define VISIBLE "CUDA_VISIBLE_DEVICES"

enum {
    FILES_FOR_THE_DRIVER = 64
};

struct evidence {
    struct arena *arena;
    const struct call_event *call;
    const struct surroundings *here;
};

/* Fills in the message and the remedy, if the evidence shows its cause. */
typedef bool detector(const struct evidence *evidence, struct cause *cause);

static const char *variable(const struct evidence *evidence, const char *name)
{
    return surroundings_get(evidence->call->variables, name);
}

static bool has_slurm_gpus(struct list variables)
{
    return surroundings_get(variables, "SLURM_JOB_GPUS") ||
           surroundings_get(variables, "SLURM_STEP_GPUS") ||
           surroundings_get(variables, "SLURM_GPUS_ON_NODE");
}

static bool lacks_slurm_gpus(const struct evidence *evidence)
{
    return variable(evidence, "SLURM_JOB_ID") && !has_slurm_gpus(evidence->call->variables);
}

static const char slurm_step[] = "Ask Slurm for a GPU: add --gres=gpu:1 to sbatch, and to srun.";

/* A shell from salloc runs where it was asked for; only a step of the job runs on its nodes. */
static bool is_outside_its_job(struct list variables)
{
    return surroundings_get(variables, "SLURM_JOB_ID") &&
           !surroundings_get(variables, "SLURMD_NODENAME") &&
           surroundings_get(variables, "SLURM_JOB_NODELIST");
}

const char *cause_job_step(struct list variables)
{
    return is_outside_its_job(variables)
               ? "This shell is not on a node of its Slurm job. Start the program with srun."
           : !surroundings_get(variables, "SLURM_JOB_ID") ? NULL
           : has_slurm_gpus(variables) ? "Slurm gave this job a GPU, so the node is faulty. Tell "
                                         "its administrator, and use sbatch --exclude."
                                       : slurm_step;
}

const char *cause_container_step(struct list variables, bool in_container)
{
    const char *visible = surroundings_get(variables, "NVIDIA_VISIBLE_DEVICES");
    if (surroundings_get(variables, "APPTAINER_CONTAINER") ||
        surroundings_get(variables, "SINGULARITY_CONTAINER"))
        return "Start the container with --nv.";
    if (surroundings_get(variables, "KUBERNETES_SERVICE_HOST"))
        return "Give the pod a limit of nvidia.com/gpu: 1, and the NVIDIA runtime class.";
    if (visible && str_glob_any("none void", visible))
        return "Start the container with --gpus all, and without NVIDIA_VISIBLE_DEVICES=none or "
               "void.";
    return in_container
               ? "Start the container with --gpus all (Podman: --device nvidia.com/gpu=all); "
                 "the host needs the NVIDIA Container Toolkit."
               : NULL;
}

static bool is_usable(const struct device_node *node)
{
    return node->state <= NODE_IS_OTHER;
}

static size_t usable_gpus(const struct evidence *evidence)
{
    size_t count = 0;
    LIST_EACH (const struct device_node, node, evidence->here->nodes)
        count += str_glob("*[0-9]", node->path) && is_usable(node);
    return count;
}

static bool blame_variable(const struct evidence *evidence, struct cause *cause, const char *why)
{
    cause->message =
        str_printf(evidence->arena, VISIBLE " is '%s', which %s", variable(evidence, VISIBLE), why);
    /* That is Slurm's word for a job with no GPU, whose others' GPUs are not to be taken. */
    bool by_slurm =
        lacks_slurm_gpus(evidence) || str_equal(variable(evidence, VISIBLE), "NoDevFiles");
    cause->remedy =
        by_slurm ? slurm_step : "Unset " VISIBLE ", or give it the index of a GPU, such as 0.";
    cause->variable = by_slurm ? NULL : VISIBLE;
    return true;
}

/* The driver reads the list up to its first bad entry. */
static const char *first_visible(const struct evidence *evidence)
{
    const char *value = variable(evidence, VISIBLE);
    value = value ? value + strspn(value, " ") : NULL;
    return value ? str_slice(evidence->arena, value, strcspn(value, ",")) : NULL;
}

static bool hides_all(const struct evidence *evidence, struct cause *cause)
{
    const char *first = first_visible(evidence);
    if (!first || str_glob_any("[0-9]* GPU-* MIG-*", first))
        return false;
    cause->may_be_meant = !*first || *first == '-';
    if (cause->may_be_meant || str_equal(first, "NoDevFiles"))
        return blame_variable(evidence, cause, "hides every GPU");
    const char *value = variable(evidence, VISIBLE);
    if (!str_glob("[\"'][0-9]*[\"']", value))
        return blame_variable(evidence, cause,
                              "is not a list of indices or UUIDs, and so hides every GPU");
    cause->value = str_slice(evidence->arena, value + 1, strlen(value) - 2);
    return blame_variable(evidence, cause, "has quotes in it, and so hides every GPU");
}

static bool names_no_gpu(const struct evidence *evidence, struct cause *cause)
{
    const char *first = first_visible(evidence);
    size_t count = usable_gpus(evidence);
    if (first && count && str_is_digit(*first) &&
        (size_t)release_parse(first, NULL).part[0] >= count)
        return blame_variable(
            evidence, cause,
            str_printf(evidence->arena,
                       "is out of range: the process can reach %s, and the first has index 0",
                       str_counted(evidence->arena, count, "GPU")));
    LIST_EACH (const char, uuid, evidence->here->uuids)
        if (first && str_after(uuid, first))
            return false;
    return first && str_after(first, "GPU-") &&
           blame_variable(evidence, cause, "matches no GPU's UUID here");
}

static bool names_no_instance(const struct evidence *evidence, struct cause *cause)
{
    return first_visible(evidence) && str_after(first_visible(evidence), "MIG-") &&
           blame_variable(evidence, cause, "gives no GPU; 'nvidia-smi -L' lists the MIG instances");
}

static bool names_one_twice(const struct evidence *evidence, struct cause *cause)
{
    struct list all = str_split(evidence->arena, variable(evidence, VISIBLE), ",");
    struct list distinct = {0};
    LIST_EACH (const char, entry, all)
        list_add_unique(evidence->arena, &distinct, entry);
    if (distinct.count == all.count)
        return false;
    cause->value = str_join(evidence->arena, distinct, ",", SIZE_MAX);
    return blame_variable(evidence, cause, "names a GPU twice");
}

static bool asks_past_the_last(const struct evidence *evidence, struct cause *cause)
{
    if (evidence->call->device < 0 || evidence->call->step == CALL_START)
        return false;
    cause->id = "no-such-device";
    cause->message =
        str_printf(evidence->arena, "the program asks for GPU %d, but does not have that many",
                   evidence->call->device);
    cause->remedy =
        "Count from 0 among the GPUs that " VISIBLE " shows, or start fewer ranks on a node.";
    return true;
}

static bool lacks_module(const struct evidence *evidence, struct cause *cause)
{
    const char *holder = evidence->here->holder;
    const char *step =
        cause_container_step(evidence->call->variables, evidence->here->in_container);
    if (holder && str_glob_any("nvidia wsl tegra", holder))
        return false;
    cause->may_be_meant = !holder && !has_slurm_gpus(evidence->call->variables);
    if (!holder) {
        cause->message = "the nvidia kernel module is not loaded, and no NVIDIA card is seen";
        cause->remedy =
            variable(evidence, "SLURM_JOB_ID") ? cause_job_step(evidence->call->variables)
            : step ? "Run it on a machine with a GPU, whose host has loaded the nvidia module."
                   : "Run it on a machine with a GPU. If this one has one, run as root: modprobe "
                     "nvidia";
    } else if (str_equal(holder, "none")) {
        cause->message = "the nvidia kernel module is not loaded";
        cause->remedy =
            "As root, run: modprobe nvidia. If that fails, build the module for this kernel "
            "(dkms autoinstall), and sign it if Secure Boot is on.";
    } else {
        cause->message = str_printf(
            evidence->arena, "%s holds the GPU, in place of the nvidia kernel module", holder);
        cause->remedy = str_equal(holder, "nouveau")
                            ? "As root, put 'blacklist nouveau' in /etc/modprobe.d, rebuild the "
                              "initramfs, and reboot."
                            : "As root, unbind the card from that driver, and run: modprobe nvidia";
    }
    return true;
}

static const char *node_step(const struct evidence *evidence, const struct device_node *node)
{
    const char *step =
        cause_container_step(evidence->call->variables, evidence->here->in_container);
    if (node->state == NODE_IS_DENIED)
        return str_printf(evidence->arena,
                          "Join the group that owns %s (ls -l shows it)%s, and log in again.",
                          node->path, step ? ", in a container with --group-add" : "");
    if (variable(evidence, "SLURM_JOB_ID") &&
        (lacks_slurm_gpus(evidence) || (node->state == NODE_IS_FORBIDDEN && !step)))
        return slurm_step;
    if (node->state == NODE_IS_FORBIDDEN)
        return step ? str_printf(evidence->arena,
                                 "%s If it had the GPU until systemd reloaded, start it again.",
                                 step)
                    : "Run it in a job that has a GPU; for a service, allow the node with "
                      "DeviceAllow.";
    /* A container that has the other nodes was given the GPU, whatever its variables say. */
    if (step && node->state == NODE_IS_ABSENT && str_ends(node->path, "-uvm"))
        return "As root on the host, run: nvidia-modprobe -c 0 -u. Then start the container again; "
               "with CDI, after 'nvidia-ctk cdi generate'.";
    if (step && node->state != NODE_IS_DEAD)
        return str_printf(
            evidence->arena,
            "%s If the host lacks the node too, run there as root: nvidia-modprobe -c 0 -u", step);
    if (node->state == NODE_IS_DEAD)
        return "As root, reload the nvidia_uvm and nvidia modules, or reboot; dmesg has the cause.";
    return node->state == NODE_IS_OTHER
               ? "As root, unmount or remove it, and run: nvidia-modprobe -c 0 -u"
               : "As root, make the nodes with: nvidia-modprobe -c 0 -u";
}

/* One GPU's node is enough, as a job or a container may have only some. */
static bool blame_node(const struct evidence *evidence, struct cause *cause, enum node_state least,
                       const char *patterns)
{
    static const char *const words[] = {[NODE_IS_OTHER] = "is not NVIDIA's device",
                                        [NODE_IS_ABSENT] = "is missing",
                                        [NODE_IS_DEAD] =
                                            "does not open, as no working driver is behind it",
                                        [NODE_IS_DENIED] = "is closed to this user",
                                        [NODE_IS_FORBIDDEN] = "is closed to this cgroup"};
    bool has_gpu = false;
    LIST_EACH (const struct device_node, node, evidence->here->nodes)
        has_gpu |= str_glob("*[0-9]", node->path) && node->state < least;
    LIST_EACH (const struct device_node, node, evidence->here->nodes) {
        if (node->state < least || !str_glob_any(patterns, node->path) ||
            (has_gpu && str_glob("*[0-9]", node->path)))
            continue;
        cause->message =
            str_printf(evidence->arena, "the device node %s %s", node->path, words[node->state]);
        cause->remedy = node_step(evidence, node);
        return true;
    }
    return false;
}

static bool lacks_node(const struct evidence *evidence, struct cause *cause)
{
    return blame_node(evidence, cause, NODE_IS_ABSENT, "*ctl *[0-9]");
}

static bool has_false_node(const struct evidence *evidence, struct cause *cause)
{
    return blame_node(evidence, cause, NODE_IS_OTHER, "*ctl *[0-9]");
}

static bool lacks_any_node(const struct evidence *evidence, struct cause *cause)
{
    return blame_node(evidence, cause, NODE_IS_ABSENT, "*") ||
           blame_node(evidence, cause, NODE_IS_OTHER, "*-uvm");
}

static bool runs_under_asan(const struct evidence *evidence, struct cause *cause)
{
    const char *options = variable(evidence, "ASAN_OPTIONS");
    if (!evidence->here->has_asan || (options && strstr(options, "protect_shadow_gap=0")))
        return false;
    cause->message = "AddressSanitizer keeps the driver from the addresses that it needs";
    cause->remedy = "Set ASAN_OPTIONS=protect_shadow_gap=0.";
    cause->variable = "ASAN_OPTIONS";
    cause->value = "protect_shadow_gap=0";
    return true;
}

/* The driver reserves addresses for all of the GPU's memory and the host's. */
static bool has_address_limit(const struct evidence *evidence, struct cause *cause)
{
    const struct surroundings *here = evidence->here;
    char option = here->address_limit ? 'v' : 'd';
    uint64_t limit = here->address_limit ? here->address_limit : here->data_limit;
    cause->message = str_printf(
        evidence->arena, "the %s is limited to %lu MiB (ulimit -%c), and the driver reserves more",
        here->address_limit ? "address space" : "data segment", limit >> 20, option);
    cause->remedy = str_printf(evidence->arena,
                               "Start it with 'ulimit -%c unlimited'. If a scheduler sets the "
                               "limit, ask it for resident memory instead.",
                               option);
    return limit;
}

static bool has_few_files(const struct evidence *evidence, struct cause *cause)
{
    cause->message =
        str_printf(evidence->arena,
                   "the process may open only %lu files (ulimit -n), and the driver opens dozens",
                   evidence->here->file_limit);
    cause->remedy = "Start it with 'ulimit -n 1024'.";
    return evidence->here->file_limit && evidence->here->file_limit < FILES_FOR_THE_DRIVER;
}

static bool has_bad_order(const struct evidence *evidence, struct cause *cause)
{
    const char *order = variable(evidence, "CUDA_DEVICE_ORDER");
    if (!order || str_glob_any("FASTEST_FIRST PCI_BUS_ID", order))
        return false;
    cause->message = str_printf(
        evidence->arena, "CUDA_DEVICE_ORDER is '%s', which is neither PCI_BUS_ID nor FASTEST_FIRST",
        order);
    cause->remedy = "Set CUDA_DEVICE_ORDER=PCI_BUS_ID.";
    cause->variable = "CUDA_DEVICE_ORDER";
    cause->value = "PCI_BUS_ID";
    return true;
}

static bool was_forked(const struct evidence *evidence, struct cause *cause)
{
    cause->message = "a process was forked after its parent had started CUDA, and so cannot use it";
    cause->remedy = "Fork before the first CUDA call, or start a new program; in Python, use "
                    "multiprocessing's start method 'spawn'.";
    return evidence->here->is_forked;
}

/* What the evidence can show, beyond what knowledge/errors.c says. The first row that fits wins. */
static const struct {
    int code;
    enum finding_kind kind;
    detector *detect;
} rows[] = {
    // clang-format off
    {100, FINDING_GPU_HIDDEN, hides_all},
    {100, FINDING_DRIVER_ERROR, has_few_files},
    {100, FINDING_GPU_UNREACHABLE, lacks_module},
    {100, FINDING_GPU_UNREACHABLE, lacks_node},
    {100, FINDING_GPU_HIDDEN, names_no_gpu},
    {100, FINDING_GPU_UNREACHABLE, has_false_node},
    {100, FINDING_GPU_HIDDEN, names_no_instance},
    {101, FINDING_GPU_HIDDEN, asks_past_the_last},
    {101, FINDING_GPU_HIDDEN, names_one_twice},
    {101, FINDING_GPU_HIDDEN, has_bad_order},
    {999, FINDING_DRIVER_ERROR, has_few_files},
    {304, FINDING_DRIVER_ERROR, has_few_files},
    {304, FINDING_DRIVER_ERROR, has_address_limit},
    {2, FINDING_DRIVER_ERROR, has_few_files},
    {999, FINDING_GPU_UNREACHABLE, lacks_any_node},
    {304, FINDING_GPU_UNREACHABLE, lacks_any_node},
    {2, FINDING_DRIVER_ERROR, runs_under_asan},
    {2, FINDING_DRIVER_ERROR, has_address_limit},
    {3, FINDING_DRIVER_ERROR, was_forked},
    // clang-format on
};

struct cause cause_of(struct arena *arena, const struct call_event *call)
{
    static const struct surroundings unknown = {.holder = "nvidia"};
    struct evidence evidence = {arena, call, call->surroundings ? call->surroundings : &unknown};
    const struct error_code *code = errors_numbered(API_CUDA, call->code);
    const struct error_meaning *meaning = errors_meaning(code);
    struct cause plain = {FINDING_DRIVER_ERROR,
                          meaning && meaning->probe_id ? meaning->probe_id : "driver-error",
                          .error = code ? code->names[0] : NULL};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct cause cause = {rows[i].kind, plain.id, .error = plain.error};
        if (rows[i].code == call->code && rows[i].detect(&evidence, &cause))
            return cause;
    }
    /* Those two have a cause of their own above, where the evidence shows one. */
    if (meaning && call->code != 3 && call->code != 101)
        return (struct cause){meaning->kind,
                              plain.id,
                              plain.error,
                              meaning->message,
                              meaning->remedy,
                              meaning->library,
                              .is_vague = call->code == 999,
                              .topic = call->code == 100 ? ABOUT_GPU_COUNT : meaning->topic};
    plain.message = str_printf(arena, "the driver reports error %d%s%s", call->code,
                               code && code->texts[0] ? ": " : "",
                               code && code->texts[0] ? code->texts[0] : "");
    plain.remedy = "Check nvidia-smi and dmesg.";
    plain.is_vague = true;
    return plain;
}
