/* The stages that need the driver. */
#include "cuda/driver.h"
#include "base/path.h"
#include "smoke/stages.h"
#include "smoke/versions.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76
};

/* A stub cannot even name its error. */
static const struct {
    int code;
    enum cause cause;
    const char *name;
} errors[] = {
    {34, CAUSE_STUB, "CUDA_ERROR_STUB_LIBRARY"},
    {-1, CAUSE_STUB, "-1, from an early stub"},
    {35, CAUSE_TOO_OLD, "CUDA_ERROR_INSUFFICIENT_DRIVER"},
    {36, CAUSE_TOO_OLD, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"},
    {46, CAUSE_BUSY, "CUDA_ERROR_DEVICE_UNAVAILABLE"},
    {100, CAUSE_NO_GPU, "CUDA_ERROR_NO_DEVICE"},
    {221, CAUSE_NO_JIT, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND"},
    {222, CAUSE_TOO_OLD, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
    {802, CAUSE_NOT_READY, "CUDA_ERROR_SYSTEM_NOT_READY"},
    {803, CAUSE_MISMATCH, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
    {804, CAUSE_NO_FORWARD_COMPATIBILITY, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"},
};

static struct {
    void *handle;
    int cuda_version;
    int device, major, minor;
    void *function;
} driver;

static bool fail_with(struct probe *probe, const char *call, int code)
{
    int (*error_name)(int, const char **) = dlsym(driver.handle, "cuGetErrorName");
    enum cause cause = CAUSE_DRIVER;
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        if (errors[i].code == code) {
            cause = errors[i].cause;
            name = errors[i].name;
        }
    }
    if (!name && (!error_name || error_name(code, &name) != 0 || !name))
        name = "an unknown error";
    result_note(probe->result, "%s returned %d", call, code);
    struct release module = versions_kernel_module();
    if ((cause == CAUSE_MISMATCH || cause == CAUSE_NO_FORWARD_COMPATIBILITY) && module.count)
        result_note(probe->result, "; the kernel module is %s", module.text);
    return result_fail(probe->result, cause, name);
}

static bool lack(struct probe *probe, const char *call)
{
    result_note(probe->result, "libcuda lacks %s", call);
    return result_fail(probe->result,
                       probe->result->stage <= STAGE_INIT ? CAUSE_BAD_DRIVER : CAUSE_TOO_OLD,
                       "dlsym failed");
}

/* Calls a function of the driver with the given parameter types; fails the stage on an error. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL(name, types, ...)                                                                     \
    do {                                                                                           \
        int(*function) types = dlsym(driver.handle, name);                                         \
        if (!function)                                                                             \
            return lack(probe, name);                                                              \
        int code = function(__VA_ARGS__);                                                          \
        if (code)                                                                                  \
            return fail_with(probe, name, code);                                                   \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

static const char *driver_name(const struct probe *probe)
{
    return probe->options->driver ? probe->options->driver : "libcuda.so.1";
}

/* In a process of its own, as which driver a process is to get can depend on what it has loaded. */
int driver_peek_major(const struct probe *probe)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        int version = 0;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        void *handle = dlopen(driver_name(probe), RTLD_NOW);
        int (*get_version)(int *) = handle ? dlsym(handle, "cuDriverGetVersion") : NULL;
        _exit(get_version && get_version(&version) == 0 ? version / 1000 : 0);
    }
    return child > 0 && waitpid(child, &status, 0) > 0 && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                            : 0;
}

bool stage_load_driver(struct probe *probe)
{
    struct result *result = probe->result;
    const char *name = driver_name(probe);
    driver.handle = dlopen(name, RTLD_NOW);
    if (!driver.handle) {
        const char *error = dlerror();
        bool absent = str_after(error, name) && strstr(error, "No such file");
        result_note(result, "%s", error);
        return result_fail(result, absent ? CAUSE_NO_DRIVER : CAUSE_BAD_DRIVER, "dlopen failed");
    }
    result_set_path(result, LIBRARY_DRIVER, versions_path_of(driver.handle));
    struct release release = versions_release_of(result->libraries[LIBRARY_DRIVER].path);
    memcpy(result->libraries[LIBRARY_DRIVER].version, release.text, sizeof release.text);
    int (*get_version)(int *) = dlsym(driver.handle, "cuDriverGetVersion");
    if (get_version && get_version(&driver.cuda_version) == 0)
        result_note(result, "supports CUDA %d.%d", driver.cuda_version / 1000,
                    driver.cuda_version % 1000 / 10);
    return true;
}

bool stage_init(struct probe *probe)
{
    CALL("cuInit", (unsigned), 0);
    if (!driver.cuda_version || driver.cuda_version / 1000 >= probe->nvrtc_major)
        return true;
    const char *least = driver_for_major(probe->nvrtc_major);
    result_note(probe->result, "NVRTC is of CUDA %d, which needs driver %s", probe->nvrtc_major,
                least ? least : "of its own generation");
    return result_fail(probe->result, CAUSE_TOO_OLD, "CUDA_ERROR_INSUFFICIENT_DRIVER");
}

bool stage_devices(struct probe *probe)
{
    int count = 0;
    CALL("cuDeviceGetCount", (int *), &count);
    if (!count)
        return result_fail(probe->result, CAUSE_NO_GPU, "CUDA_ERROR_NO_DEVICE");
    for (int i = 0; i < count; i++) {
        int device = 0, major = 0, minor = 0;
        char name[128] = "";
        CALL("cuDeviceGet", (int *, int), &device, i);
        CALL("cuDeviceGetName", (char *, int, int), name, sizeof name - 1, device);
        CALL("cuDeviceGetAttribute", (int *, int, int), &major, ATTRIBUTE_MAJOR, device);
        CALL("cuDeviceGetAttribute", (int *, int, int), &minor, ATTRIBUTE_MINOR, device);
        result_note(probe->result, "%s%d: %s (sm_%d%d)", i ? ", " : "", i, name, major, minor);
        if (i == probe->options->device) {
            driver.device = device;
            driver.major = major;
            driver.minor = minor;
        }
    }
    return probe->options->device < count ||
           result_fail(probe->result, CAUSE_NO_SUCH_DEVICE, "CUDA_ERROR_INVALID_DEVICE");
}

/* NVRTC's default target is about the oldest that it has. */
static int oldest_architecture(const struct probe *probe)
{
    const char *target = strstr(probe->ptx, ".target sm_");
    if (target)
        return release_parse(target + strlen(".target sm_"), NULL).part[0];
    return probe->nvrtc_major >= 13 ? 75 : 0;
}

/* Machine code runs on an older driver of the same major; PTX does not. */
bool stage_module(struct probe *probe)
{
    void *context = NULL;
    void *module = NULL;
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, driver.device);
    CALL("cuCtxSetCurrent", (void *), context);
    const char *cubin = compile_cubin(driver.major, driver.minor);
    if (!cubin && driver.major * 10 + driver.minor < oldest_architecture(probe)) {
        result_note(probe->result, "NVRTC %d.%d cannot compile for sm_%d%d", probe->nvrtc_major,
                    probe->nvrtc_minor, driver.major, driver.minor);
        return result_fail(probe->result, CAUSE_GPU_TOO_OLD, "NVRTC_ERROR_INVALID_OPTION");
    }
    CALL("cuModuleLoadData", (void **, const void *), &module, cubin ? cubin : probe->ptx);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &driver.function, module,
         KERNEL_NAME);
    result_note(probe->result, "%s on device %d", cubin ? "cubin" : "PTX", probe->options->device);
    return true;
}

bool stage_launch(struct probe *probe)
{
    uint64_t memory = 0;
    void *arguments[] = {&memory};
    CALL("cuMemAlloc_v2", (uint64_t *, size_t), &memory, sizeof probe->values);
    CALL("cuLaunchKernel",
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
          void **, void **),
         driver.function, 1, 1, 1, KERNEL_VALUES, 1, 1, 0, NULL, arguments, NULL);
    CALL("cuCtxSynchronize", (void));
    CALL("cuMemcpyDtoH_v2", (void *, uint64_t, size_t), probe->values, memory,
         sizeof probe->values);
    result_note(probe->result, "%d threads", KERNEL_VALUES);
    return true;
}
