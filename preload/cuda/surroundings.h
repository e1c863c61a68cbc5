/* What decides whether the driver starts in a process, much of which only that process can see. */
#pragma once

#include "base/release.h"
#include "loader/machine.h"

/* In the order of surroundings_node_words. */
enum node_state {
    NODE_OPENS,
    NODE_IS_OTHER, /* it opens, and is not NVIDIA's device */
    NODE_IS_ABSENT,
    NODE_IS_DEAD,      /* no driver is behind it */
    NODE_IS_DENIED,    /* by its mode */
    NODE_IS_FORBIDDEN, /* by a cgroup */
    NODE_STATES
};

struct device_node {
    const char *path;
    enum node_state state;
};

extern const char surroundings_node_words[NODE_STATES][12];

struct surroundings {
    struct list variables;    /* NAME=VALUE, of CUDA, a container and a scheduler */
    bool set_visible_devices; /* the program itself has changed CUDA_VISIBLE_DEVICES */
    bool is_forked;           /* since its parent started the driver */
    bool has_asan, in_container;
    uint64_t address_limit, data_limit, file_limit; /* 0 for none */
    struct list nodes; /* struct device_node: the control node, each GPU's, and UVM's */

    /* The kernel's driver for the cards: nvidia, nouveau, vfio-pci, wsl or tegra; "none" if a card
     * has none; NULL if there is no card. */
    const char *holder;
    struct release module;
    struct list uuids; /* of the GPUs that the nvidia module has */
};

/* All but the three that take a look at the process's code. It opens the device nodes. */
struct surroundings surroundings_here(struct machine *machine, char *const *environment);

/* Only the `variables`, and only the `holder`. */
struct list surroundings_variables(struct arena *arena, char *const *environment);
const char *surroundings_holder(struct machine *machine);

bool surroundings_is_container(struct list variables);

/* The value, which may be empty; NULL if it is not set. */
const char *surroundings_get(struct list variables, const char *name);
