/* The machine that the program is to run on, as a value. Checks see nothing else of it. */
#pragma once

#include "cuda/library.h"

/* The libcuda that one process gets. */
struct driver_facts {
    struct library *library; /* NULL if it finds none */
    bool awaits_reboot;      /* it is newer than the module, and no compat package */
    bool has_match;          /* the module's own is further along the search path */
};

struct target {
    bool has_module;
    struct release module;      /* unknown without one, or if it has a numbering of its own */
    struct list gpus;           /* their models */
    struct driver_facts driver; /* of any program */
    bool is_driver_cached;      /* in ld.so.cache */
};

/* `process` stands for any program. */
struct target target_of_this_machine(struct inventory *inventory, struct process *process);

struct driver_facts target_driver_of(const struct target *target, struct inventory *inventory,
                                     struct process *process);
