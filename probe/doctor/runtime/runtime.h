/* What a run needs besides its libraries and a driver that starts. Each of these is looked at only
 * if the command's output, or the driver, has complained of it. */
#pragma once

#include "doctor/fix.h"
#include "doctor/report.h"
#include "log/call.h"

/* A variable, as the command's process had it. */
struct run_variable {
    const char *name, *value; /* the value is NULL if it plays no part */
    bool is_inherited;        /* from this shell, so that a command here changes it */
    const char *title;        /* of the framework that it keeps off the GPU */
};

/* The GPUs once the command has ended, as nvidia-smi tells. */
struct gpu_use {
    size_t count;
    bool is_in_mig_mode, lacks_instance;
    /* Of the one that the command used. */
    const char *index;   /* NULL if that is not known */
    long used, total;    /* in MiB */
    struct list holders; /* phrases for the processes, where it shows those */
};

struct cache_fault {
    const char *path; /* NULL if there is none */
    const char *obstacle;
    const char *variable, *spare; /* that moves the cache, and a place that would do; or NULL */
    bool is_damaged;              /* the path is that of a file which is */
};

struct setting_fault {
    struct run_variable variable;
    const char *error;         /* that quotes its value; NULL if a known message is about it */
    const struct sense *sense; /* of that message, if it rejects the value; or NULL */
    bool limits_memory;        /* it is valid, and the program has run out under it */
};

struct runtime_facts {
    const struct sign *signs[ABOUT_TOPICS];
    const struct call_event *start; /* of the driver; or NULL */
    struct gpu_use gpus;
    struct run_variable interface;
    struct list interfaces;            /* the names of those that exist */
    uint64_t shared_size, shared_free; /* of /dev/shm; 0 if it was not looked at */
    struct cache_fault cache;
    struct setting_fault setting;
    struct list switches; /* struct run_variable */
    struct list children; /* struct failed_child */
};

check check_cache, check_gpu_use, check_interface, check_run_setting, check_shared_memory,
    check_switches;

/* runtime.c: call once the trace and the output are in. */
void runtime_examine(struct facts *facts);

/* What remains of other facts' faults with these facts' variables. */
void runtime_rerun(struct facts *facts, const struct facts *before);

/* settings.c: a variable of a framework's that the output rejects, or that limits its memory. */
struct setting_fault settings_at_fault(const struct facts *facts);

/* gpu_use.c: runs nvidia-smi. `start` and `context` are the command's, and may be NULL. */
struct gpu_use gpu_use_read(struct facts *facts, const struct call_event *start,
                            const struct call_event *context);

/* caches.c: a directory for compiled kernels that cannot be written or be loaded from, or that has
 * a damaged file. */

struct cache_fault caches_examine(struct facts *facts);

/* What keeps a cache from being at this path; or NULL. */
const char *caches_obstacle(struct arena *arena, const char *path);
