#include "knowledge/errors.h"

#include "base/str.h"

#define SEE_PROCESSES                                                                              \
    "See with nvidia-smi which processes hold the GPU; wait for them, or choose another GPU."
#define SEE_DMESG                                                                                  \
    "Look for Xid lines in dmesg. Reboot the host, and if it comes back, have the GPU checked."
#define NO_CLIENTS "Start fewer processes on this GPU, or run without MPS."

static const struct error_code codes[] = {
#include "knowledge/codes.inc"
};

static const struct error_meaning meanings[] = {
    // clang-format off
    {API_CUDA, ERROR_OUT_OF_MEMORY, FINDING_DRIVER_ERROR, .message = "the driver is out of memory", SEE_PROCESSES, .topic = ABOUT_GPU_MEMORY},
    {API_CUDA, 3, FINDING_DRIVER_ERROR, .message = "the driver is not started in this process, which may be a fork of one that had started it",
     "Fork before the first CUDA call; in Python, start workers with the method 'spawn'. If nothing forks, check nvidia-smi.", .is_symptom = true},
    {API_CUDA, ERROR_STUB, FINDING_STUB_DRIVER, "stub-driver", "this libcuda is the toolkit's stub, good only for linking",
     .remedy = "Take the stubs directory off LD_LIBRARY_PATH and the run path."},
    {API_CUDA, 35, FINDING_DRIVER_TOO_OLD, "driver-too-old", "the driver is too old for this CUDA release, or is missing, or is only a stub",
     .remedy = ERRORS_UPGRADE " If there is no nvidia-smi, install the driver, or give the container the GPU."},
    {API_CUDA, 36, FINDING_DRIVER_TOO_OLD, "driver-too-old", "the driver does not have this call, most often as it is too old",
     .remedy = "Upgrade the driver. If it is later than the program already, use a later release of the program."},
    {API_CUDA, 46, FINDING_GPU_UNREACHABLE, "gpu-busy", "the GPU is busy or not available, as in exclusive or prohibited compute mode", SEE_PROCESSES, .topic = ABOUT_GPU_MEMORY},
    {API_CUDA, 98, FINDING_NO_KERNEL_IMAGE, .message = "the program may have no code for this GPU", ERRORS_OTHER_CODE, .is_symptom = true},
    {API_CUDA, 100, FINDING_GPU_UNREACHABLE, "no-gpu", "the driver reports no GPU",
     "Check nvidia-smi, dmesg and CUDA_VISIBLE_DEVICES, and ask the scheduler or the container for a GPU.", .is_symptom = true},
    {API_CUDA, 101, FINDING_GPU_HIDDEN, .message = "the program asked for a GPU that it does not see",
     "GPUs count from 0 among those in CUDA_VISIBLE_DEVICES. Start no more ranks on a node than it has GPUs. With Slurm's --gpus-per-task=1, each rank has only GPU 0.", .topic = ABOUT_GPU_COUNT},
    {API_CUDA, 102, FINDING_GPU_UNREACHABLE, .message = "this virtual GPU has no licence", "'nvidia-smi -q' shows its licence status. Check nvidia-gridd and the licence server."},
    {API_CUDA, 200, FINDING_DRIVER_ERROR, .message = "the GPU code is built by a later CUDA release than the driver can read, or is damaged",
     "Upgrade the driver, or use a build for the CUDA release that nvidia-smi shows; and clear any cache of compiled kernels.", .topic = ABOUT_CACHE},
    {API_CUDA, ERROR_NO_IMAGE, FINDING_NO_KERNEL_IMAGE, .message = "the program has no code for this GPU", ERRORS_OTHER_CODE},
    {API_CUDA, 214, FINDING_DRIVER_ERROR, .message = "the GPU's memory has an error that ECC cannot correct", SEE_DMESG},
    {API_CUDA, 217, FINDING_DRIVER_ERROR, .message = "two of the GPUs cannot reach each other's memory", "'nvidia-smi topo -p2p r' shows which can. For NCCL, set NCCL_P2P_DISABLE=1; for vLLM and SGLang, also pass --disable-custom-all-reduce."},
    {API_CUDA, 218, FINDING_DRIVER_ERROR, .message = "the PTX does not compile for this GPU", "If the program makes it as it runs, use a toolkit no later than the driver, or a later release of the program. Otherwise run ptxas on it, with this GPU's -arch, to see why."},
    {API_CUDA, 220, FINDING_DRIVER_ERROR, .message = "an NVLink between the GPUs has failed", SEE_DMESG},
    {API_CUDA, 221, FINDING_LIBRARY_MISSING, "no-ptx-jit", "the driver cannot open libnvidia-ptxjitcompiler",
     "Install the whole driver, or mount that library into the container.", .library = "libnvidia-ptxjitcompiler.so.1"},
    {API_CUDA, ERROR_PTX_TOO_NEW, FINDING_PTX_TOO_NEW, "driver-too-old", "the program's PTX is too new for the driver",
     .remedy = "Upgrade the driver, or use a build or a toolkit for the CUDA release that nvidia-smi shows. Code of your own can also be built with nvcc -arch=native."},
    {API_CUDA, 223, FINDING_DRIVER_ERROR, .message = "there is only PTX for this GPU, and CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT forbids compiling it", "Unset that variable."},
    {API_CUDA, 227, FINDING_DRIVER_TOO_OLD, "driver-too-old", "the driver's loader is too old for the program's fatbin", .remedy = ERRORS_UPGRADE},
    {API_CUDA, 301, FINDING_DRIVER_ERROR, .message = "the file with the GPU code is not there", "Deploy that file, or start the program where it is.", .is_symptom = true},
    {API_CUDA, 304, FINDING_DRIVER_ERROR, .message = "the system refuses a call that the driver makes", "Run it outside its sandbox, or allow it /proc, sockets and the GPU's ioctls."},
    {API_CUDA, 500, FINDING_NO_KERNEL_IMAGE, .message = "the GPU code lacks a kernel or a variable that the program asks for",
     "Check its name, and that it is built for this GPU's architecture, by a toolkit that knows it. In a container under WSL, upgrade the NVIDIA Container Toolkit.", .is_symptom = true},
    {API_CUDA, 802, FINDING_DRIVER_ERROR, "not-ready", "the system is not ready: with NVSwitch, the fabric manager must run",
     .remedy = "As root on the host, install nvidia-fabricmanager in the driver's own version, and run: systemctl start nvidia-fabricmanager"},
    {API_CUDA, 803, FINDING_DRIVER_MISMATCH, "driver-mismatch", "the driver's libraries do not match the kernel module",
     .remedy = "After a driver upgrade, reboot. Otherwise take any compat directory off LD_LIBRARY_PATH."},
    {API_CUDA, 804, FINDING_DRIVER_MISMATCH, "driver-mismatch", "libcuda is newer than the kernel module, and this GPU does not support forward compatibility",
     .remedy = "After a driver upgrade, reboot. Otherwise take the compat directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d."},
    {API_CUDA, 805, FINDING_DRIVER_ERROR, .message = "the MPS daemon does not answer", "Start nvidia-cuda-mps-control -d, or unset CUDA_MPS_PIPE_DIRECTORY and remove its stale pipes."},
    {API_CUDA, 806, FINDING_DRIVER_ERROR, .message = "a call to the MPS server has failed", "Read server.log in CUDA_MPS_LOG_DIRECTORY, and start nvidia-cuda-mps-control again."},
    {API_CUDA, 807, FINDING_DRIVER_ERROR, .message = "the MPS server takes no new clients, as while it recovers from a fault", "Try again once its other clients have ended, or start nvidia-cuda-mps-control again."},
    {API_CUDA, 808, FINDING_DRIVER_ERROR, .message = "the MPS server has as many clients as the GPU allows", NO_CLIENTS},
    {API_CUDA, 809, FINDING_DRIVER_ERROR, .message = "the MPS clients have used up the GPU's connections", "Lower CUDA_DEVICE_MAX_CONNECTIONS. " NO_CLIENTS},
    {API_CUDA, 919, FINDING_DRIVER_ERROR, .message = "the GPU's fabric is not ready yet", "Try again, and check that nvidia-fabricmanager runs."},
    {API_CUDA, 999, FINDING_DRIVER_ERROR, .message = "the driver reports an unknown error",
     "That is often /dev/nvidia-uvm. As root, run nvidia-modprobe -c 0 -u; after a suspend, reload the nvidia_uvm module.", .is_symptom = true},

    {API_NCCL, 2, FINDING_NCCL_SETUP, .message = "a system call failed in NCCL, as when /dev/shm is too small or the network is closed",
     "Run it with NCCL_DEBUG=WARN to see which. In Docker, try --shm-size=1g --ulimit memlock=-1.", .is_symptom = true, ABOUT_SHARED_MEMORY},

    {API_NCCL, 5, FINDING_NCCL_SETUP, .message = "NCCL refuses its set-up, or how it is called",
     "Run it with NCCL_DEBUG=WARN to see why. Often two ranks are on one GPU, or an NCCL_ variable is wrong.", .is_symptom = true},

    {API_NVML, 4, FINDING_GPU_UNREACHABLE, .message = "the process may not open the GPU's device nodes",
     "Join the group that owns /dev/nvidia*. In a container under SELinux, add --security-opt label=disable."},
    {API_NVML, 8, FINDING_DRIVER_ERROR, .message = "a GPU does not get enough power", "Check its power cables."},
    {API_NVML, 9, FINDING_GPU_UNREACHABLE, .message = "the nvidia kernel module is not loaded", "As root, run modprobe nvidia; after a kernel's upgrade, install the driver again."},
    {API_NVML, 12, FINDING_DRIVER_MISSING, .message = "the program did not find libnvidia-ml.so.1, which is part of the driver", "Install the driver, or start the container with --gpus all. A pod needs the nvidia runtime class."},
    {API_NVML, 13, FINDING_DRIVER_TOO_OLD, .message = "the driver's NVML lacks a function that the program calls", "Upgrade the driver, or use an earlier release of the program or of nvidia-ml-py."},
    {API_NVML, 15, FINDING_GPU_UNREACHABLE, .message = "the GPU has fallen off the bus", SEE_DMESG},
    {API_NVML, 16, FINDING_GPU_UNREACHABLE, .message = "the GPU needs a reset", SEE_DMESG},
    {API_NVML, 17, FINDING_GPU_UNREACHABLE, .message = "the system does not let the process use the GPU", "Ask the scheduler or the container for the GPU. Under WSL, update WSL and the Windows driver."},
    {API_NVML, 18, FINDING_DRIVER_MISMATCH, .message = "the driver's libraries do not match the kernel module", "After a driver upgrade, reboot. In a container, remove the driver's libraries from the image."},
    {API_NVML, 999, FINDING_GPU_UNREACHABLE, .message = "the process may not open the GPU's device nodes",
     "A container can lose them when systemd reloads: start it again, with --device for each /dev/nvidia node. On a host, look at dmesg."},

    {API_NVRTC, 7, FINDING_BUILTINS_MISSING, .message = "NVRTC did not get its builtins", "'cudaresolve run COMMAND' repairs that, if libnvrtc-builtins is on the machine.", .is_symptom = true},
    // clang-format on
};

/* CUDA's errors for memory, a launch's shape, bad pointers, kernels that crash, and graph capture.
 */
static const struct {
    int first, last;
} programs_own[] = {{2, 2},     {9, 9},     {12, 12},   {16, 17},   {21, 21},  {700, 701},
                    {710, 710}, {714, 714}, {716, 718}, {720, 721}, {900, 908}};

const struct error_code *errors_row(size_t index)
{
    return index < COUNT_OF(codes) ? &codes[index] : NULL;
}

const struct error_code *errors_numbered(enum error_api api, int number)
{
    /* Early stubs return -1. */
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].api == api && codes[i].number == (number == -1 ? ERROR_STUB : number))
            return &codes[i];
    return NULL;
}

static bool is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "_");
        b += strspn(b, "_");
        if ((*a | 0x20) != (*b | 0x20) || !*a || !*b)
            return !*a && !*b;
    }
}

const struct error_code *errors_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (is_same_name(codes[i].names[0], name) ||
            (codes[i].names[1] && is_same_name(codes[i].names[1], name)))
            return &codes[i];
    return NULL;
}

const struct error_meaning *errors_meaning(const struct error_code *code)
{
    for (size_t i = 0; code && i < COUNT_OF(meanings); i++)
        if (meanings[i].api == code->api && meanings[i].number == code->number)
            return &meanings[i];
    return NULL;
}

bool errors_is_programs_own(const struct error_code *code)
{
    for (size_t i = 0; code->api == API_CUDA && i < COUNT_OF(programs_own); i++)
        if (code->number >= programs_own[i].first && code->number <= programs_own[i].last)
            return true;
    return false;
}
