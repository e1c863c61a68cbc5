/* What the doctor finds. A new kind is a row here and an entry in
 * cudaresolve(1), which a test compares with this table. */
#pragma once

#include "base/str.h"

#define FINDING_ROWS(ROW)                                                                          \
    ROW(BAD_SETTING, "bad-setting")                                                                \
    ROW(BUILTINS_MISMATCH, "builtins-mismatch")                                                    \
    ROW(BUILTINS_MISSING, "builtins-missing")                                                      \
    ROW(COMPILE_FILE_MISMATCH, "compile-file-mismatch")                                            \
    ROW(COMPILE_FILE_MISSING, "compile-file-missing")                                              \
    ROW(CPU_ONLY_BUILD, "cpu-only-build")                                                          \
    ROW(DRIVER_ERROR, "driver-error")                                                              \
    ROW(DRIVER_MISMATCH, "driver-mismatch")                                                        \
    ROW(DRIVER_MISSING, "driver-missing")                                                          \
    ROW(DRIVER_NOT_CACHED, "driver-not-cached")                                                    \
    ROW(DRIVER_SYMBOL_MISSING, "driver-symbol-missing")                                            \
    ROW(DRIVER_TOO_OLD, "driver-too-old")                                                          \
    ROW(EXECUTABLE_STACK, "executable-stack")                                                      \
    ROW(GPU_HIDDEN, "gpu-hidden")                                                                  \
    ROW(GPU_UNREACHABLE, "gpu-unreachable")                                                        \
    ROW(INPUT_UNREADABLE, "input-unreadable")                                                      \
    ROW(LIBRARY_MISSING, "library-missing")                                                        \
    ROW(LIBRARY_REPLACED, "library-replaced")                                                      \
    ROW(LIBRARY_UNLOADABLE, "library-unloadable")                                                  \
    ROW(LINK_ORDER, "link-order")                                                                  \
    ROW(LINKER_SCRIPT, "linker-script")                                                            \
    ROW(MIXED_RELEASE, "mixed-release")                                                            \
    ROW(NO_KERNEL_IMAGE, "no-kernel-image")                                                        \
    ROW(PACKAGE_MISMATCH, "package-mismatch")                                                      \
    ROW(PRELOAD_INEFFECTIVE, "preload-ineffective")                                                \
    ROW(PROBE_FAILED, "probe-failed")                                                              \
    ROW(PTX_COMPILED, "ptx-compiled")                                                              \
    ROW(PTX_TOO_NEW, "ptx-too-new")                                                                \
    ROW(RUNFILES_DANGLING, "runfiles-dangling")                                                    \
    ROW(RUNFILES_LEAK, "runfiles-leak")                                                            \
    ROW(RUNFILES_STALE_MANIFEST, "runfiles-stale-manifest")                                        \
    ROW(SHADOWED, "shadowed")                                                                      \
    ROW(STUB_DRIVER, "stub-driver")                                                                \
    ROW(STUB_LIBRARY, "stub-library")                                                              \
    ROW(SYMBOL_MISSING, "symbol-missing")                                                          \
    ROW(TOOLKIT_MISMATCH, "toolkit-mismatch")                                                      \
    ROW(WHEEL_CONFLICT, "wheel-conflict")

#define FINDING_ENUMERATOR(name, id) FINDING_##name,
enum finding_kind {
    FINDING_ROWS(FINDING_ENUMERATOR)
};

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE
};

/* Which part of cudaresolve repairs the fault. */
enum repairer {
    REPAIRER_NONE,
    REPAIRER_PRELOAD,
    REPAIRER_RUN /* the fault comes before any preload runs */
};

/* What became of the fault in a run that was watched. */
enum fate {
    FATE_UNKNOWN,
    FATE_REPAIRED,
    FATE_NOT_REPAIRED
};

struct finding {
    struct arena *arena;
    enum finding_kind kind;
    enum severity severity;
    const char *message;
    struct list evidence; /* sentences */
    struct list fixes;    /* struct fix */
    enum repairer repairer;
    const char *library; /* the name that was looked up, or NULL */
    const char *subject; /* the file that asks for it, or NULL */
    const char *repair;  /* the file that the library would load, or NULL */
    enum fate fate;
    bool is_refusal;                 /* by the driver, in a run */
    const struct finding *mended_by; /* another, whose fix is this one's too; or NULL */
    struct list others; /* the struct finding of other libraries, with the same cause */
};

const char *finding_id(const struct finding *finding);
const char *finding_severity(const struct finding *finding);

void finding_add_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
