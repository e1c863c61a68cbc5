/* The GPU code in files, and whether the GPUs can run it. */
#pragma once

#include "doctor/report.h"
#include "formats/fatbin.h"
#include "knowledge/builders.h"

struct gpucode_facts {
    struct list builds;    /* struct build */
    struct list refusals;  /* struct refusal */
    struct list compilers; /* struct run_time_compiler */
    struct table builds_by_title, files;
};

/* An NVRTC that a process has. */
struct run_time_compiler {
    const char *path;
    struct release release;
    enum source source;
    const char *ptx_user; /* a file that gives its PTX to a driver that is too old; or NULL */
    struct list labels;   /* struct process_label */
};

/* For one that does not fit the target. */
static inline enum severity code_severity_of_compiler(const struct run_time_compiler *nvrtc)
{
    return nvrtc->source == SOURCE_NAMED || nvrtc->source == SOURCE_RUNFILES ? SEVERITY_WARNING
                                                                             : SEVERITY_NOTE;
}

/* GPU code that the driver would not take. */
struct refusal {
    const struct call_history *history;
    const struct call_event *call;
    const char *kernel;        /* as in its source; or NULL */
    const struct build *build; /* or NULL */
    struct gpu_code code;
    struct list labels;   /* struct process_label */
    const char *ptx_user; /* of the NVRTC that has made the code, as above; or NULL */
};

check check_refusals, check_code, check_compiled_code, check_compiled_ptx;
mender mend_compiled_ptx;

/* code.c: the GPU code and the runtimes of the files that are examined. */

/* A package's own modules count as one build, as it may have a file for each kind of GPU. So do the
 * parts of one of NVIDIA's libraries. */
struct build {
    const char *title; /* its file's name, or its package's */
    const char *path;  /* of its file with the most code */
    const struct distribution *owner;
    enum builder builder;
    bool is_nvidias, is_add_on;
    bool is_dependency;  /* a package bundles it or requires it, and it is no framework */
    struct list modules; /* struct gpu_code of each file, where one that runs is enough */
    enum source source;
    struct gpu_code code;
    size_t most_parts;
    struct release cuda;      /* as far as its files show */
    const char *runtime_path; /* a file that has the runtime of that release linked in; or NULL */
    struct list labels;       /* struct process_label of those that load it; see code_settle */
};

/* Takes a file in, once. Returns its build; NULL if it has neither GPU code nor a static runtime.
 */
struct build *code_add_file(struct facts *facts, const char *path, enum source source);

/* True if a file that has been taken in is linked against functions of libcuda's. */
bool code_calls_driver(struct facts *facts, const char *path);

/* The CUDA major of a file that has been taken in, from its static runtime or its PTX; or 0. */
int code_major_of(struct facts *facts, const char *path);

/* True if the file has GPU code. This takes nothing in. */
bool code_is_in(struct facts *facts, const char *path);

/* The architectures of its cubins, such as "sm_80". This takes nothing in either. */
struct list code_targets_in(struct facts *facts, const char *path);

/* A file of a process, and the CUDA release for which it needs a driver. */
struct driver_need {
    struct release cuda;
    bool is_static;
    const char *path;
};

/* Call once all inputs are in. Gives each process its `needs`, and its labels to its files. */
void code_settle(struct facts *facts);

/* True if files have GPU code, and there is no GPU to judge it for. */
bool code_is_unjudged(const struct facts *facts);

/* The images that the driver was given in a call that failed; none if they cannot be had. */
struct gpu_code code_of_call(struct facts *facts, const struct call_event *call);

/* fit.c: what a GPU makes of that code. */

/* The driver of this release is the first to unpack zstd. */
#define CODE_FIRST_ZSTD "12.4"

/* Best first. */
enum fit {
    FIT_NATIVE,
    FIT_COMPILED, /* from PTX, at the first start */
    FIT_PTX_TOO_NEW,
    FIT_ZSTD, /* the driver cannot unpack it */
    FIT_NONE,
    FITS
};

struct code_fit {
    enum fit fit;
    size_t parts, failing;
    struct release ptx; /* the version that is compiled, or too new */
};

/* `cuda` is the driver's highest release, and may be unknown. */
struct code_fit code_fit_for(const struct gpu_code *code, int arch, struct release cuda,
                             bool only_ptx);

struct code_fit code_fit_of_build(const struct build *build, int arch, const struct target *target);

/* The names of its cubins' architectures, or its PTX's, lowest first. */
struct list code_targets(struct arena *arena, const struct gpu_code *code, bool of_ptx);

/* Such as "sm_75 sm_80, and no PTX". */
const char *code_words(struct arena *arena, const struct gpu_code *code);

/* fix_rebuild.c: how to come by code for other GPUs. */

/* `build` is NULL for code that a program makes as it runs. `gpus` holds struct gpu. */
void rebuild_advise(struct finding *finding, const struct build *build, const struct gpu_code *code,
                    struct list gpus);
