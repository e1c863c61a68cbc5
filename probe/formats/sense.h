/* What a message says, given its parts. */
#pragma once

#include "knowledge/messages.h"

/* In the order in which they are asked for the cause. */
enum rank {
    RANK_EXACT,
    RANK_LOOSE,
    RANK_SYMPTOM,
    RANK_OWN_FAULT,
    RANK_UNEXPLAINED, /* an error of CUDA's that may or may not come from set-up */
    RANK_NONE         /* it is no fault, or has nothing to do with CUDA */
};

struct sense {
    enum rank rank;
    enum finding_kind kind;
    const char *meaning, *advice; /* only down to RANK_SYMPTOM */
    const char *library;          /* or NULL */
    enum topic_of_error topic;
    bool is_doubtful; /* programs often go on well after it */
};

/* True for such as sm_90a or compute_120. */
bool sense_is_architecture(const char *word);

struct sense sense_of(struct arena *arena, const struct message *message);

/* The stem of the library whose functions are named like this one; or NULL. */
const char *sense_library_with(const char *symbol);
