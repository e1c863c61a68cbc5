/* The NVIDIA driver: which one the kernel runs, and which one each CUDA release calls for. */
#pragma once

#include "base/release.h"
#include "loader/machine.h"

enum {
    DRIVER_NEWEST_MAJOR = 13, /* of CUDA, for driver_for_major */
    DRIVER_LOWEST = 100       /* a lower number is no driver's version */
};

#define DRIVER_WSL_DIR "/usr/lib/wsl/lib"

bool driver_module_is_loaded(void);

/* Unknown if no module is loaded, or if it has a numbering of its own, as Jetson's does. */
struct release driver_module_release(const struct machine *machine);

/* True if the GPU is reached through Windows, whose libraries are then the only ones that work. */
bool driver_is_wsl(const struct machine *machine);

/* What the kernel module says of each of its GPUs after a label; "" where it says nothing. */
struct list driver_card_fields(struct machine *machine, const char *label);

static inline struct list driver_cards(struct machine *machine)
{
    return driver_card_fields(machine, "Model:");
}

/* If all the machine's GPUs refuse forward compatibility, the model of one; otherwise NULL. */
const char *driver_consumer_card(struct machine *machine);

/* True if a libcuda of version `own` says that it runs on the older kernel module. */
bool driver_serves_module(struct arena *arena, const struct elf_file *file,
                          const struct release *own, const struct release *module);

/* The lowest driver on which the first release of a CUDA major runs; NULL if that is not known. */
const char *driver_for_major(int major);

struct driver_debut {
    char cuda[8];
    char driver[4];
};

/* The CUDA release and the driver series that brought a function of libcuda; NULL if it is older
 * than CUDA 10.0, or unknown. */
const struct driver_debut *driver_debut_of(const char *symbol);
