/* The errors of CUDA, NVML, NVRTC and NCCL: how each is spelled, and what it means where nothing
 * more is known. The probe, `why` and the reader of texts all take it from here. */
#pragma once

#include "knowledge/findings.h"

#include <stdbool.h>
#include <stddef.h>

#define ERRORS_UPGRADE                                                                             \
    "Upgrade the driver, or use a build for the CUDA release that nvidia-smi shows."
#define ERRORS_OTHER_CODE                                                                          \
    "Install a build that has this GPU's architecture, or build it for that, as with nvcc "        \
    "-arch=native."

enum {
    ERROR_OUT_OF_MEMORY = 2,
    ERROR_STUB = 34,
    ERROR_NO_IMAGE = 209,
    ERROR_PTX_TOO_NEW = 222,
    ERROR_NO_FILE = 301
};

enum error_api {
    API_CUDA, /* the driver and the runtime, which share their numbers */
    API_NCCL,
    API_NVML,
    API_NVRTC
};

/* From NVIDIA's headers and libraries. The driver's name and text come before the runtime's. */
struct error_code {
    enum error_api api;
    int number;
    const char *names[2], *texts[2];
};

/* What there is to look at on the machine, when a command has printed an error. */
enum topic_of_error {
    ABOUT_NOTHING,
    ABOUT_CACHE,
    ABOUT_COMPILER, /* the host's, and what else a build needs besides nvcc */
    ABOUT_GPU_COUNT,
    ABOUT_GPU_MEMORY,
    ABOUT_HOST, /* of a container or a job, which has not started it */
    ABOUT_INTERFACE,
    ABOUT_NVCC,
    ABOUT_SHARED_MEMORY,
    ABOUT_SETTING,
    ABOUT_TOPICS
};

struct error_meaning {
    enum error_api api;
    int number;
    enum finding_kind kind;
    const char *probe_id; /* NULL for "driver-error" */
    const char *message, *remedy;
    bool is_symptom; /* it has many causes */
    enum topic_of_error topic;
    const char *library; /* the one whose absence it shows; or NULL */
};

/* These give NULL past the table, or for an error that is not in it. In a name, case and
 * underscores do not count, as bindings spell them in their own ways. */
const struct error_code *errors_row(size_t index);
const struct error_code *errors_numbered(enum error_api api, int number);
const struct error_code *errors_named(const char *name);

/* NULL for an error that says nothing about set-up. */
const struct error_meaning *errors_meaning(const struct error_code *code);

/* True for one that only a program's own code brings about, such as an illegal address. */
bool errors_is_programs_own(const struct error_code *code);
