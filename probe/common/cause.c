#include "common/cause.h"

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

static bool lacks_slurm_gpus(const struct evidence *evidence)
{
    return variable(evidence, "SLURM_JOB_ID") && !variable(evidence, "SLURM_JOB_GPUS") &&
           !variable(evidence, "SLURM_STEP_GPUS") && !variable(evidence, "SLURM_GPUS_ON_NODE");
}

static const char slurm_step[] = "Ask Slurm for a GPU: add --gres=gpu:1 to sbatch, and to srun.";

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
                              "is no list of indices or UUIDs, and so hides every GPU");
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
                       "starts with no GPU's index: the process can reach %zu, counted from 0",
                       count));
    LIST_EACH (const char, uuid, evidence->here->uuids)
        if (first && str_after(uuid, first))
            return false;
    return first && str_after(first, "GPU-") &&
           blame_variable(evidence, cause, "is the UUID of no GPU here");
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
    cause->message =
        str_printf(evidence->arena, "the program asks for GPU %d, and does not have so many",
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
    cause->may_be_meant = !holder;
    if (!holder) {
        cause->message = "the nvidia kernel module is not loaded, and no NVIDIA card is seen";
        cause->remedy =
            variable(evidence, "SLURM_JOB_ID") ? slurm_step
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

/* The first row that fits wins. A stub cannot even name its error, so the names are here. */
static const struct {
    int code;
    enum cause_kind kind;
    const char *id, *error;
    detector *detect;
    const char *message, *remedy;
} rows[] = {
    // clang-format off
    {100, CAUSE_GPU_HIDDEN, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = hides_all},
    {100, CAUSE_DRIVER_ERROR, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = has_few_files},
    {100, CAUSE_GPU_UNREACHABLE, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = lacks_module},
    {100, CAUSE_GPU_UNREACHABLE, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = lacks_node},
    {100, CAUSE_GPU_HIDDEN, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = names_no_gpu},
    {100, CAUSE_GPU_UNREACHABLE, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = has_false_node},
    {100, CAUSE_GPU_HIDDEN, "no-gpu", "CUDA_ERROR_NO_DEVICE", .detect = names_no_instance},
    {100, CAUSE_GPU_UNREACHABLE, "no-gpu", "CUDA_ERROR_NO_DEVICE", NULL, "the driver works, but sees no GPU",
     "Check nvidia-smi and dmesg, and ask the scheduler or the container for a GPU."},
    {101, CAUSE_GPU_HIDDEN, "no-such-device", "CUDA_ERROR_INVALID_DEVICE", .detect = asks_past_the_last},
    {101, CAUSE_GPU_HIDDEN, "driver-error", "CUDA_ERROR_INVALID_DEVICE", .detect = names_one_twice},
    {101, CAUSE_GPU_HIDDEN, "driver-error", "CUDA_ERROR_INVALID_DEVICE", .detect = has_bad_order},
    {999, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_UNKNOWN", .detect = has_few_files},
    {304, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OPERATING_SYSTEM", .detect = has_few_files},
    {304, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OPERATING_SYSTEM", .detect = has_address_limit},
    {2, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OUT_OF_MEMORY", .detect = has_few_files},
    {999, CAUSE_GPU_UNREACHABLE, "driver-error", "CUDA_ERROR_UNKNOWN", .detect = lacks_any_node},
    {304, CAUSE_GPU_UNREACHABLE, "driver-error", "CUDA_ERROR_OPERATING_SYSTEM", .detect = lacks_any_node},
    {304, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OPERATING_SYSTEM", NULL, "the system refuses a call of the driver's",
     "Run it outside its sandbox, or allow it /proc, sockets and the GPU's ioctls."},
    {2, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OUT_OF_MEMORY", .detect = runs_under_asan},
    {2, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OUT_OF_MEMORY", .detect = has_address_limit},
    {2, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_OUT_OF_MEMORY", NULL, "the driver is out of memory",
     "See with nvidia-smi which processes fill the GPU; wait for them, or choose another GPU."},
    {3, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_NOT_INITIALIZED", .detect = was_forked},
    {34, CAUSE_DRIVER_STUB, "stub-driver", "CUDA_ERROR_STUB_LIBRARY", NULL, "this libcuda is the toolkit's stub, good only for linking",
     "Take the stubs directory off LD_LIBRARY_PATH and the run path."},
    {35, CAUSE_DRIVER_TOO_OLD, "driver-too-old", "CUDA_ERROR_INSUFFICIENT_DRIVER", NULL, "the driver is too old for this CUDA release",
     "Upgrade the driver, or use a CUDA release that it supports."},
    {36, CAUSE_DRIVER_TOO_OLD, "driver-too-old", "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", NULL, "the driver is too old for this call",
     "Upgrade the driver, or use a CUDA release that it supports."},
    {46, CAUSE_GPU_UNREACHABLE, "gpu-busy", "CUDA_ERROR_DEVICE_UNAVAILABLE", NULL,
     "the GPU is in exclusive or prohibited compute mode, and is not free for this process",
     "See with nvidia-smi which process holds it; wait for that, or choose another GPU."},
    {200, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_INVALID_IMAGE", NULL,
     "the GPU code is damaged, or of a later CUDA major than the driver",
     "Build it again, with a CUDA release that the driver supports, and clear any cache of compiled kernels."},
    {218, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_INVALID_PTX", NULL,
     "the PTX does not compile for this GPU", "Run ptxas on it, with this GPU's -arch, to see why."},
    {301, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_FILE_NOT_FOUND", NULL,
     "the file with the GPU code is not there", "Deploy that file, or start the program where it is."},
    {209, CAUSE_NO_KERNEL_IMAGE, "driver-error", "CUDA_ERROR_NO_BINARY_FOR_GPU", NULL, "the program has no code for this GPU",
     "Build it for this GPU's architecture."},
    {221, CAUSE_DRIVER_ERROR, "no-ptx-jit", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", NULL, "the driver cannot open libnvidia-ptxjitcompiler",
     "Install the whole driver, or mount that library into the container."},
    {222, CAUSE_PTX_TOO_NEW, "driver-too-old", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", NULL, "the PTX is of a later release than the driver",
     "Upgrade the driver, or use a CUDA release that it supports."},
    {223, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_JIT_COMPILATION_DISABLED", NULL,
     "there is only PTX for this GPU, and CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT forbids compiling it", "Unset that variable."},
    {802, CAUSE_DRIVER_ERROR, "not-ready", "CUDA_ERROR_SYSTEM_NOT_READY", NULL, "the system is not ready: with NVSwitch, the fabric manager must run",
     "As root on the host, install nvidia-fabricmanager in the driver's own version, and run: systemctl start nvidia-fabricmanager"},
    {803, CAUSE_DRIVER_MISMATCH, "driver-mismatch", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", NULL, "libcuda does not match the kernel module",
     "After a driver upgrade, reboot. Otherwise take any compat directory off LD_LIBRARY_PATH."},
    {804, CAUSE_DRIVER_MISMATCH, "driver-mismatch", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", NULL,
     "libcuda is newer than the kernel module, and this GPU does not support forward compatibility",
     "After a driver upgrade, reboot. Otherwise take the compat directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d."},
    {805, CAUSE_DRIVER_ERROR, "driver-error", "CUDA_ERROR_MPS_CONNECTION_FAILED", NULL, "the MPS daemon does not answer",
     "Start nvidia-cuda-mps-control -d, or unset CUDA_MPS_PIPE_DIRECTORY and remove its stale pipes."},
    // clang-format on
};

struct cause cause_of(struct arena *arena, const struct call_event *call)
{
    static const struct surroundings unknown = {.holder = "nvidia"};
    struct evidence evidence = {arena, call, call->surroundings ? call->surroundings : &unknown};
    /* Early stubs return -1. */
    int code = call->code == -1 ? 34 : call->code;
    const char *error = NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct cause cause = {rows[i].kind, rows[i].id, rows[i].error, rows[i].message,
                              .remedy = rows[i].remedy};
        error = rows[i].code == code ? rows[i].error : error;
        if (rows[i].code == code && (!rows[i].detect || rows[i].detect(&evidence, &cause)))
            return cause;
    }
    return (struct cause){
        CAUSE_DRIVER_ERROR,
        "driver-error",
        error,
        str_printf(arena, "the driver reports error %d", code),
        "Check nvidia-smi and dmesg. After a suspend, reload the nvidia_uvm module.",
        .is_vague = true};
}
