/* The kernel: compiling it, which needs no GPU, and checking what it computes. */
#include "base/path.h"
#include "cuda/catalogue.h"
#include "smoke/stages.h"
#include "smoke/versions.h"

#include <dlfcn.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    NVRTC_ERROR_BUILTINS = 7
};

/* An empty kernel compiles even with the wrong builtins. */
static const char kernel[] = "extern \"C\" __global__ void " KERNEL_NAME "(float *out)\n"
                             "{\n"
                             "    float x = threadIdx.x / 64.0f;\n"
                             "    out[threadIdx.x] = sinf(x) + sqrtf(x) * expf(-x);\n"
                             "}\n";

static const char *const usual_names[] = {
    "libnvrtc.so.13",   "libnvrtc.so.12",   "libnvrtc.so.11.2", "libnvrtc.so.11.1",
    "libnvrtc.so.11.0", "libnvrtc.so.10.2", "libnvrtc.so",
};

static struct {
    int (*version)(int *, int *);
    const char *(*error_name)(int);
    int (*create)(void **, const char *, const char *, int, const char **, const char **);
    int (*compile)(void *, int, const char **);
    struct output {
        int (*size)(void *, size_t *);
        int (*get)(void *, char *);
    } log, ptx, cubin;
} nvrtc;

static void *open_nvrtc(struct probe *probe)
{
    const char *name = probe->options->nvrtc;
    void *handle = name ? dlopen(name, RTLD_NOW) : NULL;
    int supported = name || probe->options->last == STAGE_BUILTINS ? 0 : driver_peek_major(probe);
    for (size_t i = 0; supported && !handle && i < COUNT_OF(usual_names); i++) {
        int major = catalogue_name(usual_names[i]).version.part[0];
        handle = major && major <= supported ? dlopen(usual_names[i], RTLD_NOW) : NULL;
    }
    for (size_t i = 0; !name && !handle && i < COUNT_OF(usual_names); i++)
        handle = dlopen(usual_names[i], RTLD_NOW);
    if (!handle)
        result_note(probe->result, "%s%s", dlerror(), name ? "" : " (nor .so.13 down to .so.10.2)");
    return handle;
}

bool stage_load_nvrtc(struct probe *probe)
{
    struct result *result = probe->result;
    void *handle = open_nvrtc(probe);
    if (!handle)
        return result_fail(result, FAILURE_NO_NVRTC, "dlopen failed");
    result_set_path(result, LIBRARY_NVRTC, versions_path_of(handle));
    nvrtc.version = dlsym(handle, "nvrtcVersion");
    nvrtc.error_name = dlsym(handle, "nvrtcGetErrorString");
    nvrtc.create = dlsym(handle, "nvrtcCreateProgram");
    nvrtc.compile = dlsym(handle, "nvrtcCompileProgram");
    nvrtc.log = (struct output){dlsym(handle, "nvrtcGetProgramLogSize"),
                                dlsym(handle, "nvrtcGetProgramLog")};
    nvrtc.ptx = (struct output){dlsym(handle, "nvrtcGetPTXSize"), dlsym(handle, "nvrtcGetPTX")};
    nvrtc.cubin =
        (struct output){dlsym(handle, "nvrtcGetCUBINSize"), dlsym(handle, "nvrtcGetCUBIN")};
    if (!nvrtc.version || !nvrtc.create || !nvrtc.compile || !nvrtc.ptx.get) {
        result_note(result, "the library lacks NVRTC's functions");
        return result_fail(result, FAILURE_NO_NVRTC, "dlsym failed");
    }
    if (nvrtc.version(&probe->nvrtc_major, &probe->nvrtc_minor) != 0 || !probe->nvrtc_major)
        return result_fail(result, FAILURE_NVRTC_STUB, "nvrtcVersion failed");
    snprintf(result->libraries[LIBRARY_NVRTC].version, sizeof result->libraries->version, "%d.%d",
             probe->nvrtc_major, probe->nvrtc_minor);
    result_note(result, "NVRTC %d.%d", probe->nvrtc_major, probe->nvrtc_minor);
    return true;
}

static char *fetch(void *program, struct output output)
{
    size_t size = 0;
    if (!program || !output.size || !output.get || output.size(program, &size) != 0 || !size)
        return NULL;
    char *bytes = calloc(1, size + 1);
    if (bytes && output.get(program, bytes) == 0)
        return bytes;
    free(bytes);
    return NULL;
}

static int compile(void **program, const char *option)
{
    int error = nvrtc.create(program, kernel, "probe.cu", 0, NULL, NULL);
    return error ? error : nvrtc.compile(*program, option != NULL, &option);
}

char *compile_cubin(int major, int minor)
{
    char option[64];
    void *program = NULL;
    snprintf(option, sizeof option, "--gpu-architecture=sm_%d%d", major, minor);
    return nvrtc.cubin.get && compile(&program, option) == 0 ? fetch(program, nvrtc.cubin) : NULL;
}

static int note_builtins(struct dl_phdr_info *object, size_t size, void *context)
{
    struct result *result = context;
    struct libname name = catalogue_name(object->dlpi_name);
    (void)size;
    if (!name.row || !str_after(name.stem, "libnvrtc-builtins"))
        return 0;
    result_set_path(result, LIBRARY_BUILTINS, object->dlpi_name);
    return 1;
}

/* Returns false if builtins are loaded that are of another release than NVRTC. */
static bool builtins_agree(struct probe *probe)
{
    struct result *result = probe->result;
    if (!dl_iterate_phdr(note_builtins, result))
        return true;
    struct release release = versions_release_of(result->libraries[LIBRARY_BUILTINS].path);
    struct release own = {.part = {probe->nvrtc_major, probe->nvrtc_minor}, .count = 2};
    memcpy(result->libraries[LIBRARY_BUILTINS].version, release.text, sizeof release.text);
    return release_compare(&release, &own, 2) == 0;
}

bool stage_compile(struct probe *probe)
{
    struct result *result = probe->result;
    void *program = NULL;
    int error = compile(&program, NULL);
    bool agree = builtins_agree(probe);
    probe->ptx = error ? NULL : fetch(program, nvrtc.ptx);
    if (probe->ptx) {
        snprintf(result->ptx_hash, sizeof result->ptx_hash, "%016lx", str_hash(0, probe->ptx));
        result_note(result, "%zu bytes of PTX, hash %s", strlen(probe->ptx), result->ptx_hash);
        return true;
    }
    char *log = fetch(program, nvrtc.log);
    if (log)
        result_note(result, "%.*s", (int)strcspn(log, "\n"), log);
    free(log);
    const char *name = error && nvrtc.error_name ? nvrtc.error_name(error) : NULL;
    enum failure cause = error == NVRTC_ERROR_BUILTINS ? FAILURE_BUILTINS_MISSING : FAILURE_COMPILE;
    return result_fail(result, agree ? cause : FAILURE_BUILTINS_MISMATCH,
                       name ? name : "NVRTC gave no PTX");
}

bool stage_builtins(struct probe *probe)
{
    struct result *result = probe->result;
    const char *version = result->libraries[LIBRARY_BUILTINS].version;
    if (!builtins_agree(probe)) {
        result_note(result, "release %s, but NVRTC is %d.%d", version, probe->nvrtc_major,
                    probe->nvrtc_minor);
        return result_fail(result, FAILURE_BUILTINS_MISMATCH, "the releases differ");
    }
    if (*version)
        result_note(result, "release %s", version);
    else
        result_note(result, *result->libraries[LIBRARY_BUILTINS].path
                                ? "the file does not show its release"
                                : "this NVRTC has them built in");
    return true;
}

bool stage_verify(struct probe *probe)
{
    for (int i = 0; i < KERNEL_VALUES; i++) {
        double x = i / 64.0;
        double expected = sin(x) + sqrt(x) * exp(-x);
        if (!(fabs(probe->values[i] - expected) < 1e-4)) {
            result_note(probe->result, "value %d is %g, not %g", i, probe->values[i], expected);
            return result_fail(probe->result, FAILURE_WRONG_NUMBERS, "the values differ");
        }
    }
    result_note(probe->result, "%d values match the CPU's", KERNEL_VALUES);
    return true;
}
