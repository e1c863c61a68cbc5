/* What the probe finds. A child process fills it in, in shared memory, so that it survives a crash.
 */
#pragma once

#include "base/buf.h"

#include <linux/limits.h>
#include <stdatomic.h>

enum stage {
    STAGE_LOAD_NVRTC,
    STAGE_COMPILE,
    STAGE_BUILTINS,
    STAGE_LOAD_DRIVER,
    STAGE_INIT,
    STAGE_DEVICES,
    STAGE_MODULE,
    STAGE_LAUNCH,
    STAGE_VERIFY,
    STAGE_COUNT
};

enum cause {
    CAUSE_NONE,
    CAUSE_NO_NVRTC,
    CAUSE_NVRTC_STUB,
    CAUSE_BUILTINS_MISSING,
    CAUSE_BUILTINS_MISMATCH,
    CAUSE_COMPILE,
    CAUSE_NO_DRIVER,
    CAUSE_BAD_DRIVER,
    CAUSE_STUB,
    CAUSE_NO_GPU,
    CAUSE_NO_SUCH_DEVICE,
    CAUSE_TOO_OLD,
    CAUSE_MISMATCH,
    CAUSE_NO_FORWARD_COMPATIBILITY,
    CAUSE_GPU_TOO_OLD,
    CAUSE_BUSY,
    CAUSE_NO_JIT,
    CAUSE_NOT_READY,
    CAUSE_DRIVER,
    CAUSE_WRONG_NUMBERS,
    CAUSE_CRASH,
    CAUSE_HANG,
};

enum library {
    LIBRARY_NVRTC,
    LIBRARY_BUILTINS,
    LIBRARY_DRIVER,
    LIBRARY_COUNT
};

enum {
    DETAIL_SIZE = 2 * PATH_MAX
};

struct result {
    atomic_int stage; /* the one that is running or failed; those before it passed */
    bool finished;
    enum cause cause;
    char error[64];
    char details[STAGE_COUNT][DETAIL_SIZE];
    struct {
        char path[PATH_MAX];
        char version[64];
    } libraries[LIBRARY_COUNT];
    char ptx_hash[20];
};

struct options {
    const char *nvrtc;
    const char *driver;
    bool compile_only, json;
    int device;
    double timeout;
};

/* Adds to the running stage's detail. */
void result_note(struct result *result, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns false, for the stage to return. */
bool result_fail(struct result *result, enum cause cause, const char *error);

/* Records the real path of a loaded library. */
void result_set_path(struct result *result, enum library library, const char *path);

int result_exit_status(const struct result *result);
void result_print_text(struct arena *arena, const struct result *result);
void result_print_json(struct arena *arena, const struct result *result);
