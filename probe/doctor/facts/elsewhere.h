/* Where a library is that the loader does not come to. The preload looks only for CUDA's. */
#pragma once

#include "doctor/facts/facts.h"

/* The paths of the loadable copies: beside the requester, in its prefix or its Python's packages,
 * and beside what the process has. */
struct list elsewhere_copies(struct facts *facts, struct process *process,
                             const struct object *requester, const char *name);

struct paper_load {
    struct object *root;          /* NULL if the file cannot be loaded */
    size_t first;                 /* the index of the first object that came with it */
    bool has_cuda;                /* one of those needs a CUDA library, or has GPU code */
    bool lacks_cuda, lacks_other; /* a library of which there is no copy, less the driver */
};

/* Loads a file on paper, after any such copies that it needs. With NULL, that is the program. */
struct paper_load elsewhere_load(struct facts *facts, struct resolver *resolver, const char *path);

/* The same account of a plan that has been made. */
struct paper_load elsewhere_account(struct facts *facts, struct resolver *resolver,
                                    const struct plan *plan);
