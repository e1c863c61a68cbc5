/* The event for a call of one of the driver's set-up functions. */
#pragma once

#include "cuda/surroundings.h"

/* In the order of the words in the field "step". */
enum call_step {
    CALL_START,
    CALL_QUERY,
    CALL_DEVICE,
    CALL_CONTEXT,
    CALL_CODE,
    CALL_LOOKUP, /* of a function that the driver lacks */
    CALL_STEPS
};

extern const char call_step_words[CALL_STEPS][8];

struct gpu {
    const char *name;
    int arch; /* such as 86; 0 if it is unknown */
};

/* Any pointer but the first may be NULL. */
struct call_event {
    const char *function;
    enum call_step step;
    int code;
    const char *caller, *driver; /* files */
    int cuda;                    /* the driver's highest release, such as 12040; or 0 */
    struct list gpus;            /* struct gpu, once it has started */
    int device;                  /* that a context is for */

    /* GPU code is in a file, at an address of that file's; or else it has a target of its own. */
    const char *kernel, *file;
    uint64_t address;
    const char *target, *ptx_version;

    struct list variables; /* as in struct surroundings */
    const struct surroundings *surroundings;
};

struct log;
void log_call(struct arena *arena, struct log *log, const struct call_event *call);

/* Its own fields as JSON, each after a comma. */
const char *call_fields(struct arena *arena, const struct call_event *call);
