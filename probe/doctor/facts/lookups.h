/* Lookups, simulated or real, each with all that is known of it. */
#pragma once

#include "doctor/facts/facts.h"
#include "doctor/facts/wheels.h"

/* How sure it is that a simulated lookup happens, and matters. */
enum need_level {
    NEED_REQUIRED,
    NEED_GUESSED, /* the requester holds the name as a string */
    NEED_OPTIONAL,
};

/* What bears on how much a faulty lookup matters. checks/severity.c weighs these. */
enum trait {
    /* The library, and the name. */
    IS_CUDA = UINT64_C(1) << 0,
    IS_DRIVER = UINT64_C(1) << 1,    /* a part of the driver */
    IS_KERNEL = UINT64_C(1) << 2,    /* libcuda or NVML */
    IS_ADD_ON = UINT64_C(1) << 3,    /* such as NCCL, which programs commonly do without */
    IS_PRIVATE = UINT64_C(1) << 4,   /* such as the builtins, which only their opener uses */
    IS_OWN_PART = UINT64_C(1) << 5,  /* a part of the requester's own family, with no near miss */
    IS_VERSIONED = UINT64_C(1) << 6, /* the name has a version */
    IS_BY_PATH = UINT64_C(1) << 7,
    IS_NEEDED = UINT64_C(1) << 8, /* by DT_NEEDED */

    /* The fault, and what could be done. */
    IS_MISSING = UINT64_C(1) << 9,
    IS_STUB = UINT64_C(1) << 10,
    IS_TOO_OLD = UINT64_C(1) << 11,
    IS_REFUSED = UINT64_C(1) << 12, /* the file is there, and does not load */
    HAS_RIGHT_COPY = UINT64_C(1) << 13,
    HAS_NEAR_MISS = UINT64_C(1) << 14, /* a copy that does not fit */
    IS_TIE = UINT64_C(1) << 15,
    IS_REPAIRABLE = UINT64_C(1) << 16,
    IS_CERTAIN = UINT64_C(1) << 17,       /* see struct decision */
    LACKS_DRIVER = UINT64_C(1) << 18,     /* the target has no libcuda at all */
    OPENS_DRIVER = UINT64_C(1) << 19,     /* the requester is a library that opens libcuda itself */
    IS_LOST_BY_OWNER = UINT64_C(1) << 20, /* the requester's own wheel lists the file */
    LACKS_CAPABILITY = UINT64_C(1)
                       << 21, /* a container was started without this part of the driver */

    /* Where it comes from. */
    FROM_NAMED_FILE = UINT64_C(1) << 22,
    FROM_DIRECTORY = UINT64_C(1) << 23,
    FROM_SITE = UINT64_C(1) << 24, /* a directory's file that is in site-packages */
    FROM_LIVE_PROCESS = UINT64_C(1) << 25,
    FROM_LOG = UINT64_C(1) << 26,
    IS_REQUIRED = UINT64_C(1) << 27,
    IS_GUESSED = UINT64_C(1) << 28,
    IS_OPTIONAL = UINT64_C(1) << 29,
    IS_HYPOTHETICAL = UINT64_C(1) << 30, /* nothing is known to make this lookup */

    /* The requester's package. */
    HAS_OWNER = UINT64_C(1) << 31,
    IS_EXPECTED = UINT64_C(1) << 32, /* it declares the right copy's wheel, or another loads that */
    IS_DAMAGED = UINT64_C(1) << 33,  /* the library's own wheel is installed, and has lost files */
    HAS_WORKING_PART = UINT64_C(1) << 34, /* other CUDA modules of the package load */
    IS_DECLARED = UINT64_C(1) << 35,      /* it requires the library's wheel */

    /* What a real process did around it. */
    WAS_REPAIRED = UINT64_C(1) << 36,
    WAS_ANSWERED = UINT64_C(1) << 37, /* it got the library after all, by this name or another */
    WAS_LAST = UINT64_C(1) << 38,     /* it looked for no other library afterwards */
    WENT_ON = UINT64_C(1) << 39, /* it then loaded another CUDA library, or went to the driver */
    WAS_RESPELLED = UINT64_C(1) << 40, /* it missed the library under a more telling name too */
    IS_BY_SCRIPT = UINT64_C(1) << 41,  /* through ctypes or the like */
    IS_PLUGINS =
        UINT64_C(1) << 42, /* a dependency of a plugin for an add-on that is not installed */
    HAS_OTHER_CAUSE =
        UINT64_C(1) << 43, /* another fact has the cause, such as a dependency that fails */
    LEADS_TO_CUDA = UINT64_C(1) << 44, /* the same load has a CUDA library */
    ENDED_WELL = UINT64_C(1) << 45,
    ENDED_BADLY = UINT64_C(1) << 46,
    HAS_CUDA_ANYWAY = UINT64_C(1) << 47, /* it loaded a CUDA library, before or after */

    LACKS_OTHER = UINT64_C(1) << 51, /* the same load misses a library that is not CUDA's */

    /* A library that is not CUDA's, or a program's own. */
    LIES_ELSEWHERE = UINT64_C(1) << 48,
    IS_AT_START = UINT64_C(1) << 49,

    IS_IN_SITE = UINT64_C(1) << 50, /* the requester is */
};

static inline uint64_t trait_if(enum trait trait, bool holds)
{
    return holds ? trait : 0;
}

struct lookup_context {
    struct facts *facts;
    struct resolver *resolver;
    const struct lookup *lookup;
    struct outcome outcome;
    const struct reason *fault; /* as things stand without the preload, and so without rules */
    const struct reason
        *rule_fault;    /* what is wrong with the copy that a rule sends it to; or NULL */
    const char *script; /* that the program is started for; or NULL */
    enum source source;
    enum need_level need;
    bool is_at_start;     /* so that only `run` could repair it */
    bool is_wrapped;      /* a wrapper from defs.bzl starts its program */
    bool is_out_of_reach; /* no preload works in its program */
    bool loads;           /* with repairs, the load that it is part of succeeds */
    const struct install_env
        *env; /* of the requester; NULL for a sound lookup that is not CUDA's */
    const struct distribution *owner; /* likewise; or NULL */

    /* For a lookup from a log. */
    bool is_stale; /* the files here do not bear it out, so `lookup` is the log's word */
    const char *logged_reason; /* its whole account */
    const char *logged_text; /* its words for what went wrong, where it has no `fault` with them */

    /* lookups_settle adds to the first, and fills in the rest. */
    uint64_t traits;
    const char *lost_sibling; /* see IS_LOST_BY_OWNER */
    bool leaves_runfiles;     /* it is sound, and gets a file of this machine that they lack */
    const char *elsewhere;    /* see LIES_ELSEWHERE */
    struct library *hidden;   /* a wheel's newer copy, which LD_LIBRARY_PATH hides */
};

/* Two modules that are each sound, and get different copies of one library: in one process the
 * first copy to load serves both. */
struct clash {
    const struct lookup_context *first, *later;
    const struct reason *fault;
};

/* A context for a lookup that had to succeed, in a file that the user named. `plan` may be NULL. It
 * counts only once it is in the facts' list. */
struct lookup_context *context_new(struct facts *facts, struct resolver *resolver,
                                   const struct plan *plan, const struct lookup *lookup);

/* Marks the lookups from index `first` on, if the program is one of Bazel's wrappers. */
void lookups_note_wrapper(struct facts *facts, size_t first, const char *program);

/* Call once all lookups are in, as each has a bearing on the others. */
void lookups_settle(struct facts *facts);

/* The CUDA major that the library is wanted for; 0 if nothing tells. */
int context_major(const struct lookup_context *context);

/* The wheel that has the library, and the distribution of that name that is installed; or NULL. */
struct wheel_offer context_wheel(const struct lookup_context *context);
const struct distribution *context_installed(const struct lookup_context *context);

/* That distribution, if it has lost a file; or NULL. */
const struct distribution *context_damaged(const struct lookup_context *context);
