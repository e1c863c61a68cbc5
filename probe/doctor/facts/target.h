/* The machine that the program is to run on, as a value. Checks see nothing else of it. */
#pragma once

#include "cuda/library.h"
#include "log/call.h"

/* The libcuda that one process gets. */
struct driver_facts {
    struct library *library; /* NULL if it finds none */
    bool awaits_reboot;      /* it is newer than the module, and no compat package */
    bool has_match;          /* the module's own is further along the search path */
};

struct target {
    bool is_named; /* by --gpu or --driver, so that this machine plays no part */
    bool has_module;
    struct release module;  /* unknown without one, or if it has a numbering of its own */
    struct release release; /* the driver's; and its highest CUDA release */
    struct release cuda;
    struct list gpus;               /* struct gpu */
    bool only_ptx;                  /* CUDA_FORCE_PTX_JIT */
    struct driver_facts driver;     /* of any program */
    bool is_driver_cached;          /* in ld.so.cache */
    const struct call_event *start; /* the probe's start of the driver; or NULL */
};

/* `process` stands for any program. */
struct target target_of_this_machine(struct inventory *inventory, struct process *process);

/* Each takes in an option's value, and returns what is wrong with that, or NULL. */
const char *target_name_gpus(struct arena *arena, struct target *target, const char *text);
const char *target_name_driver(struct arena *arena, struct target *target, const char *text);

/* Takes the GPUs and the driver's highest release from a start of the driver. */
void target_take_start(struct target *target, const struct call_event *start);

bool target_has_architectures(const struct target *target);

struct driver_facts target_driver_of(const struct target *target, struct inventory *inventory,
                                     struct process *process);
