#include "smoke/result.h"

#include "base/str.h"
#include "base/version.h"
#include "log/settings.h"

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

static const char *status_of(const struct result *result, int stage)
{
    if (stage < result->stage)
        return "passed";
    return stage == result->stage && result->cause ? "failed" : "skipped";
}

static void flush(struct buf *text)
{
    fputs(text->failed ? "cudaresolve-probe: out of memory\n" : text->text, stdout);
    arena_release(text->arena);
}

void result_print_text(const struct result *result)
{
    struct arena arena = {0};
    struct buf text = {.arena = &arena};
    for (int i = 0; i < STAGE_COUNT; i++) {
        char head[32];
        const char *status = status_of(result, i);
        snprintf(head, sizeof head, *result->details[i] ? "%-8s%-12s" : "%-8s%s",
                 *status == 'f' ? "FAILED" : status, stage_names[i]);
        buf_add(&text, head);
        buf_add_printable(&text, result->details[i]);
        buf_add(&text, "\n");
    }
    for (int i = 0; i < LIBRARY_COUNT; i++) {
        const char *version = result->libraries[i].version;
        if (!*result->libraries[i].path)
            continue;
        buf_printf(&text, "%s %s: ", library_names[i], *version ? version : "(version unknown)");
        buf_add_printable(&text, result->libraries[i].path);
        buf_add(&text, "\n");
    }
    const struct explanation *why = &explanations[result->cause];
    if (result->cause)
        buf_printf(&text, "Stage %s failed: %s\n  cause:  %s [%s]\n  remedy: %s\n",
                   stage_names[result->stage], result->error, why->cause, why->id, why->remedy);
    else
        buf_add(&text, result->stage == STAGE_COUNT ? "NVRTC compiles, and the kernel runs.\n"
                                                    : "NVRTC compiles.\n");
    flush(&text);
}

static void add_field(struct buf *text, const char *before, const char *key, const char *value)
{
    buf_add_json_field(text, before, key, value && *value ? value : NULL);
}

void result_print_json(const struct result *result)
{
    struct arena arena = {0};
    struct buf text = {.arena = &arena};
    const struct explanation *why = &explanations[result->cause];
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    buf_printf(&text, "{\"v\":%d,\"event\":\"probe\",\"passed\":%s,\"exit\":%d,\"pid\":%d",
               CUDARESOLVE_JSON_VERSION, result->cause ? "false" : "true",
               result_exit_status(result), getpid());
    add_field(&text, ",", "host", host);
    add_field(&text, ",", "rank", settings_read(environ).rank);
    add_field(&text, ",", "stage", result->cause ? stage_names[result->stage] : NULL);
    add_field(&text, ",", "id", why->id);
    add_field(&text, ",", "error", result->error);
    add_field(&text, ",", "cause", why->cause);
    add_field(&text, ",", "remedy", why->remedy);
    add_field(&text, ",", "ptx_hash", result->ptx_hash);
    for (int i = 0; i < STAGE_COUNT; i++) {
        add_field(&text, i ? "},{" : ",\"stages\":[{", "name", stage_names[i]);
        add_field(&text, ",", "status", status_of(result, i));
        add_field(&text, ",", "detail", result->details[i]);
    }
    buf_add(&text, "}],\"libraries\":[");
    for (int i = 0, listed = 0; i < LIBRARY_COUNT; i++) {
        if (!*result->libraries[i].path)
            continue;
        add_field(&text, listed++ ? ",{" : "{", "name", library_names[i]);
        add_field(&text, ",", "path", result->libraries[i].path);
        add_field(&text, ",", "version", result->libraries[i].version);
        buf_add(&text, "}");
    }
    buf_add(&text, "]}\n");
    flush(&text);
}
