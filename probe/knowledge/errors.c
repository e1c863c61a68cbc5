#include "knowledge/errors.h"

#include "base/list.h"

static const struct driver_error rows[] = {
    // clang-format off
    {2, FINDING_DRIVER_ERROR, "CUDA_ERROR_OUT_OF_MEMORY", "driver-error", "the driver is out of memory",
     .remedy = "See with nvidia-smi which processes fill the GPU; wait for them, or choose another GPU."},
    {3, FINDING_DRIVER_ERROR, "CUDA_ERROR_NOT_INITIALIZED", .probe_id = "driver-error"},
    {ERROR_STUB, FINDING_STUB_DRIVER, "CUDA_ERROR_STUB_LIBRARY", "stub-driver", "this libcuda is the toolkit's stub, good only for linking",
     "Take the stubs directory off LD_LIBRARY_PATH and the run path.",
     .texts = {"CUDA driver is a stub library", "cudaErrorStubLibrary", "CUDA_ERROR_STUB_LIBRARY"}},
    {35, FINDING_DRIVER_TOO_OLD, "CUDA_ERROR_INSUFFICIENT_DRIVER", "driver-too-old", "the driver is too old for this CUDA release, or is missing, or is only a stub", ERRORS_UPGRADE,
     .texts = {"driver version is insufficient for CUDA runtime", "cudaErrorInsufficientDriver"}},
    {36, FINDING_DRIVER_TOO_OLD, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", "driver-too-old", "the driver is too old for this call", ERRORS_UPGRADE,
     .texts = {"API call is not supported in the installed CUDA driver"}},
    {46, FINDING_GPU_UNREACHABLE, "CUDA_ERROR_DEVICE_UNAVAILABLE", "gpu-busy", "the GPU is busy: it is in exclusive or prohibited compute mode",
     "See with nvidia-smi which process holds it; wait for that, or choose another GPU.",
     .texts = {"is/are busy or unavailable", "CUDA_ERROR_DEVICE_UNAVAILABLE"}},
    {100, FINDING_GPU_UNREACHABLE, "CUDA_ERROR_NO_DEVICE", "no-gpu", "the driver works, but sees no GPU",
     "Check nvidia-smi, dmesg and CUDA_VISIBLE_DEVICES, and ask the scheduler or the container for a GPU.",
     .texts = {"no CUDA-capable device is detected", "cudaErrorNoDevice", "CUDA_ERROR_NO_DEVICE", "No CUDA GPUs are available"}},
    {101, FINDING_DRIVER_ERROR, "CUDA_ERROR_INVALID_DEVICE", .probe_id = "driver-error"},
    {200, FINDING_DRIVER_ERROR, "CUDA_ERROR_INVALID_IMAGE", "driver-error", "the GPU code is damaged, or built for a later CUDA major than the driver supports",
     .remedy = "Build it again, with a CUDA release that the driver supports, and clear any cache of compiled kernels."},
    {ERROR_NO_IMAGE, FINDING_NO_KERNEL_IMAGE, "CUDA_ERROR_NO_BINARY_FOR_GPU", "driver-error", "the program has no code for this GPU", ERRORS_OTHER_CODE,
     .texts = {"no kernel image is available for execution", "cudaErrorNoKernelImageForDevice", "CUDA_ERROR_NO_BINARY_FOR_GPU"}},
    {218, FINDING_DRIVER_ERROR, "CUDA_ERROR_INVALID_PTX", "driver-error", "the PTX does not compile for this GPU",
     .remedy = "Run ptxas on it, with this GPU's -arch, to see why."},
    {221, FINDING_LIBRARY_MISSING, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "no-ptx-jit", "the driver cannot open libnvidia-ptxjitcompiler",
     "Install the whole driver, or mount that library into the container.",
     {"PTX JIT compiler library not found", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND"}, "libnvidia-ptxjitcompiler.so.1"},
    {ERROR_PTX_TOO_NEW, FINDING_PTX_TOO_NEW, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "driver-too-old", "the program's PTX is too new for the driver",
     "Upgrade the driver, or build for this GPU's architecture, as with nvcc -arch=native.",
     .texts = {"PTX was compiled with an unsupported toolchain", "cudaErrorUnsupportedPtxVersion", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}},
    {223, FINDING_DRIVER_ERROR, "CUDA_ERROR_JIT_COMPILATION_DISABLED", "driver-error",
     "there is only PTX for this GPU, and CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT forbids compiling it", .remedy = "Unset that variable."},
    {301, FINDING_DRIVER_ERROR, "CUDA_ERROR_FILE_NOT_FOUND", "driver-error", "the file with the GPU code is not there",
     .remedy = "Deploy that file, or start the program where it is."},
    {304, FINDING_DRIVER_ERROR, "CUDA_ERROR_OPERATING_SYSTEM", "driver-error", "the system refuses a call that the driver makes",
     .remedy = "Run it outside its sandbox, or allow it /proc, sockets and the GPU's ioctls."},
    {802, FINDING_DRIVER_ERROR, "CUDA_ERROR_SYSTEM_NOT_READY", "not-ready", "the system is not ready: with NVSwitch, the fabric manager must run",
     "As root on the host, install nvidia-fabricmanager in the driver's own version, and run: systemctl start nvidia-fabricmanager",
     .texts = {"system not yet initialized", "CUDA_ERROR_SYSTEM_NOT_READY"}},
    {803, FINDING_DRIVER_MISMATCH, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "driver-mismatch", "the driver's libraries do not match the kernel module",
     "After a driver upgrade, reboot. Otherwise take any compat directory off LD_LIBRARY_PATH.",
     .texts = {"unsupported display driver / cuda driver combination", "Driver/library version mismatch", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"}},
    {804, FINDING_DRIVER_MISMATCH, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "driver-mismatch",
     "libcuda is newer than the kernel module, and this GPU does not support forward compatibility",
     "After a driver upgrade, reboot. Otherwise take the compat directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d.",
     .texts = {"forward compatibility was attempted on non supported HW", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"}},
    {805, FINDING_DRIVER_ERROR, "CUDA_ERROR_MPS_CONNECTION_FAILED", "driver-error", "the MPS daemon does not answer",
     .remedy = "Start nvidia-cuda-mps-control -d, or unset CUDA_MPS_PIPE_DIRECTORY and remove its stale pipes."},
    {999, FINDING_DRIVER_ERROR, "CUDA_ERROR_UNKNOWN", .probe_id = "driver-error"},
    // clang-format on
};

const struct driver_error *errors_row(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

const struct driver_error *errors_find(int code)
{
    /* Early stubs return -1. */
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].code == (code == -1 ? ERROR_STUB : code))
            return &rows[i];
    return NULL;
}
