#include "smoke/result.h"

#include "base/variables.h"
#include "base/version.h"
#include "common/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const stage_names[STAGE_COUNT] = {
    "load-nvrtc", "compile", "builtins", "load-driver", "init",
    "devices",    "module",  "launch",   "verify",
};

static const char *const library_names[LIBRARY_COUNT] = {"libnvrtc", "libnvrtc-builtins",
                                                         "libcuda"};

static const struct explanation {
    const char *id, *cause, *remedy;
} explanations[] = {
    [CAUSE_NO_NVRTC] = {"no-nvrtc", "the loader finds no usable libnvrtc",
                        "name it with --nvrtc, or install it (pip install nvidia-cuda-nvrtc)"},
    [CAUSE_NVRTC_STUB] = {"nvrtc-stub", "this libnvrtc is a stub, good only for linking",
                          "take the stubs directory off LD_LIBRARY_PATH and the run path"},
    [CAUSE_BUILTINS_MISSING] = {"builtins-missing",
                                "libnvrtc cannot open libnvrtc-builtins: the program's RUNPATH "
                                "does not apply to it",
                                "preload libcudaresolve.so, or put the directory of the builtins "
                                "on LD_LIBRARY_PATH"},
    [CAUSE_BUILTINS_MISMATCH] = {"builtins-mismatch",
                                 "libnvrtc opened the builtins of another release",
                                 "preload libcudaresolve.so, or put the builtins of NVRTC's own "
                                 "release first on LD_LIBRARY_PATH"},
    [CAUSE_COMPILE] = {"compile-failed", "NVRTC rejects a sound kernel, so it may be damaged",
                       "run cudaresolve doctor on libnvrtc, or install it again"},
    [CAUSE_NO_DRIVER] = {"no-driver", "no NVIDIA driver is installed, or the loader cannot see it",
                         "install the driver, or start the container with GPU access; use "
                         "--compile-only on a machine without a GPU"},
    [CAUSE_BAD_DRIVER] = {"driver-unloadable", "libcuda is there, but is not a usable driver",
                          "run cudaresolve doctor, or install the driver again"},
    [CAUSE_STUB] = {"stub-driver", "this libcuda is the toolkit's stub, good only for linking",
                    "take the stubs directory off LD_LIBRARY_PATH and the run path, or preload "
                    "libcudaresolve.so"},
    [CAUSE_NO_GPU] = {"no-gpu", "the driver works, but sees no GPU",
                      "check nvidia-smi and CUDA_VISIBLE_DEVICES, and ask the scheduler or the "
                      "container for a GPU"},
    [CAUSE_NO_SUCH_DEVICE] = {"no-such-device", "--device names a GPU that is not there",
                              "choose one of those listed"},
    [CAUSE_TOO_OLD] = {"driver-too-old", "the driver is too old for this CUDA release",
                       "upgrade the driver, or use a CUDA release that it supports"},
    [CAUSE_MISMATCH] = {"driver-mismatch", "libcuda does not match the kernel module",
                        "take any compat directory off LD_LIBRARY_PATH, or preload "
                        "libcudaresolve.so; after a driver upgrade, reboot"},
    [CAUSE_NO_FORWARD_COMPATIBILITY] =
        {"driver-mismatch",
         "libcuda is newer than the kernel module, and this GPU does not support forward "
         "compatibility",
         "take the compat directory off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d, or preload "
         "libcudaresolve.so; after a driver upgrade, reboot"},
    [CAUSE_GPU_TOO_OLD] =
        {"gpu-too-old", "this NVRTC no longer supports the GPU's architecture",
         "use an older CUDA major: 12 for sm_50 to sm_72, 11 for sm_35 and sm_37"},
    [CAUSE_BUSY] =
        {"gpu-busy",
         "the GPU is in exclusive or prohibited compute mode, and is not free for this process",
         "see with nvidia-smi which process holds it; wait for that, or choose another --device"},
    [CAUSE_NO_JIT] = {"no-ptx-jit", "the driver cannot open libnvidia-ptxjitcompiler",
                      "install the whole driver, or mount that library into the container"},
    [CAUSE_NOT_READY] = {"not-ready", "the system is not ready",
                         "start nvidia-fabricmanager, in the driver's own version"},
    [CAUSE_DRIVER] = {"driver-error", "the driver reports an error",
                      "check nvidia-smi and the kernel log, and that nvidia_uvm is loaded"},
    [CAUSE_WRONG_NUMBERS] = {"wrong-numbers", "the kernel ran, and computed wrong values",
                             "check the GPU's health with nvidia-smi -q"},
    [CAUSE_CRASH] = {"crash", "a library crashed or exited in this stage",
                     "run cudaresolve doctor to look for libraries of mixed releases"},
    [CAUSE_HANG] = {"timeout", "this stage did not finish in time",
                    "raise --timeout; if nvidia-smi hangs too, the driver or the GPU is stuck"},
};

void result_note(struct result *result, const char *format, ...)
{
    char *detail = result->details[result->stage];
    size_t used = strlen(detail);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail + used, DETAIL_SIZE - used, format, arguments);
    va_end(arguments);
}

bool result_fail(struct result *result, enum cause cause, const char *error)
{
    result->cause = cause;
    snprintf(result->error, sizeof result->error, "%s", error);
    return false;
}

void result_set_path(struct result *result, enum library library, const char *path)
{
    char *real = result->libraries[library].path;
    if (!realpath(path, real))
        snprintf(real, PATH_MAX, "%s", path);
}

int result_exit_status(const struct result *result)
{
    if (result->cause == CAUSE_NO_DRIVER || result->cause == CAUSE_NO_GPU)
        return 3;
    return result->cause != CAUSE_NONE;
}

static bool has_failed(const struct result *result, int stage)
{
    return stage == result->stage && result->cause;
}

static const char *status_of(const struct result *result, int stage)
{
    if (stage < result->stage)
        return "passed";
    return has_failed(result, stage) ? "failed" : "skipped";
}

static const char *printable(struct arena *arena, const char *string)
{
    struct buf text = {.arena = arena};
    buf_add_printable(&text, string);
    return buf_finish(&text);
}

void result_print_text(struct arena *arena, const struct result *result)
{
    for (int i = 0; i < STAGE_COUNT; i++) {
        printf("%-8s%-*s%s\n", has_failed(result, i) ? "FAILED" : status_of(result, i),
               *result->details[i] ? 12 : 0, stage_names[i], printable(arena, result->details[i]));
    }
    for (int i = 0; i < LIBRARY_COUNT; i++) {
        const char *version = result->libraries[i].version;
        if (*result->libraries[i].path)
            printf("%s %s: %s\n", library_names[i], *version ? version : "(version unknown)",
                   printable(arena, result->libraries[i].path));
    }
    const struct explanation *why = &explanations[result->cause];
    if (result->cause)
        printf("Stage %s failed: %s\n  cause:  %s [%s]\n  remedy: %s\n", stage_names[result->stage],
               result->error, why->cause, why->id, why->remedy);
    else
        puts(result->stage == STAGE_COUNT ? "NVRTC compiles, and the kernel runs."
                                          : "NVRTC compiles.");
}

static json_t *text_or_null(struct arena *arena, const char *text)
{
    return json_text(arena, text && *text ? text : NULL);
}

void result_print_json(struct arena *arena, const struct result *result)
{
    const struct explanation *why = &explanations[result->cause];
    json_t *stages = json_array();
    json_t *libraries = json_array();
    struct variables variables;
    char host[256] = "";
    variables_read(&variables, environ);
    gethostname(host, sizeof host - 1);
    // clang-format off
    for (int i = 0; i < STAGE_COUNT; i++)
        json_array_append_new(stages, json_pack("{ss ss so}",
            "name", stage_names[i],
            "status", status_of(result, i),
            "detail", text_or_null(arena, result->details[i])));
    for (int i = 0; i < LIBRARY_COUNT; i++)
        if (*result->libraries[i].path)
            json_array_append_new(libraries, json_pack("{ss so so}",
                "name", library_names[i],
                "path", json_text(arena, result->libraries[i].path),
                "version", text_or_null(arena, result->libraries[i].version)));
    json_print(arena, stdout, json_pack("{si ss sb si si so so ss? ss? so ss? ss? so so so}",
        "v", CUDARESOLVE_JSON_VERSION,
        "event", "probe",
        "passed", !result->cause,
        "exit", result_exit_status(result),
        "pid", getpid(),
        "host", text_or_null(arena, host),
        "rank", json_text(arena, variables_rank(&variables)),
        "stage", result->cause ? stage_names[result->stage] : NULL,
        "id", why->id,
        "error", text_or_null(arena, result->error),
        "cause", why->cause,
        "remedy", why->remedy,
        "ptx_hash", text_or_null(arena, result->ptx_hash),
        "stages", stages,
        "libraries", libraries));
    // clang-format on
}
