#include "doctor/loading/loading.h"

/* The first row that matches wins. It matches a lookup that has all the traits of its first column,
 * one of the second if there are any, and none of the third. */
static const struct {
    uint64_t all, any, none;
    enum weight weight;
} rows[] = {
    // clang-format off
    /* With no newer driver at hand, the check of the driver has more to say. */
    {IS_TOO_OLD, 0, HAS_RIGHT_COPY | FROM_LOG, WEIGHT_NONE},
    {FROM_LIVE_PROCESS, 0, 0, WEIGHT_ERROR},

    /* A run. Loads that are not CUDA's count if they ended it, or kept it from CUDA. */
    {FROM_LOG, HAS_OTHER_CAUSE | TRIED_BETTER_NAME, 0, WEIGHT_NONE},
    {FROM_LOG | ENDED_BADLY | WAS_LAST, 0, IS_CUDA, WEIGHT_ERROR},
    {FROM_LOG | WAS_ANSWERED, 0, IS_CUDA, WEIGHT_NONE},
    {FROM_LOG | LEADS_TO_CUDA, 0, IS_CUDA | WENT_ON | HAS_CUDA_ANYWAY, WEIGHT_ERROR},
    {FROM_LOG | LEADS_TO_CUDA | ENDED_BADLY, 0, IS_CUDA | WENT_ON, WEIGHT_ERROR},
    {FROM_LOG | LEADS_TO_CUDA | LIES_ELSEWHERE, 0, IS_CUDA, WEIGHT_WARNING},
    {FROM_LOG | LEADS_TO_CUDA, 0, IS_CUDA, WEIGHT_DONE_WITHOUT},
    {FROM_LOG, 0, IS_CUDA, WEIGHT_NONE},
    {FROM_LOG | LACKS_OTHER | IS_MISSING | HAS_RIGHT_COPY | HAS_OWNER, 0, 0, WEIGHT_NONE},
    {FROM_LOG | WAS_ANSWERED, IS_MISSING | IS_REFUSED, WAS_REPAIRED, WEIGHT_NONE},
    /* A wrong copy. */
    {FROM_LOG, IS_REFUSED | IS_CERTAIN | IS_REPAIRABLE, IS_MISSING, WEIGHT_ERROR},
    {FROM_LOG, 0, IS_MISSING, WEIGHT_WARNING},
    /* A miss that a library can do without. */
    {FROM_LOG | WAS_REPAIRED | IS_OWN_PART, 0, 0, WEIGHT_ERROR},
    {FROM_LOG | WAS_REPAIRED, IS_OPTIONAL | IS_PLUGINS, 0, WEIGHT_NOTE},
    {FROM_LOG | IS_OPTIONAL, 0, ENDED_BADLY, WEIGHT_DONE_WITHOUT},
    {FROM_LOG, IS_OPTIONAL | IS_PLUGINS, WAS_LAST, WEIGHT_DONE_WITHOUT},
    /* A miss that had to succeed, or that did once it was repaired. */
    {FROM_LOG, IS_REQUIRED | IS_CERTAIN | IS_REPAIRABLE, 0, WEIGHT_ERROR},
    /* The rest may only have been a question. */
    {FROM_LOG | WAS_LAST | ENDED_BADLY, 0, 0, WEIGHT_ERROR},
    {FROM_LOG | LACKS_CAPABILITY, 0, 0, WEIGHT_WARNING},
    {FROM_LOG | WAS_LAST, IS_ADD_ON | IS_DRIVER, ENDED_WELL, WEIGHT_WARNING},
    {FROM_LOG, IS_ADD_ON | IS_DRIVER, 0, WEIGHT_DONE_WITHOUT},
    {FROM_LOG | WAS_LAST, 0, ENDED_WELL, WEIGHT_ERROR},
    {FROM_LOG, 0, WENT_ON, WEIGHT_ERROR},
    {FROM_LOG | IS_DECLARED, 0, 0, WEIGHT_ERROR},
    {FROM_LOG | IS_BY_SCRIPT, 0, ENDED_BADLY, WEIGHT_DONE_WITHOUT},
    {FROM_LOG | ENDED_BADLY, 0, IS_BY_SCRIPT, WEIGHT_ERROR},
    {FROM_LOG, 0, 0, WEIGHT_WARNING},

    /* A miss in site-packages. Python code may load the library by path first, or never load the file. */
    {FROM_SITE | IS_MISSING | IS_OPTIONAL, 0, IS_PRIVATE, WEIGHT_NONE},
    {FROM_SITE | IS_MISSING | IS_GUESSED, 0, IS_PRIVATE | IS_VERSIONED, WEIGHT_NONE},
    {FROM_SITE | IS_MISSING | HAS_RIGHT_COPY | IS_EXPECTED | LACKS_OTHER, 0, IS_PRIVATE, WEIGHT_NONE},
    {FROM_SITE | IS_MISSING | HAS_RIGHT_COPY | IS_EXPECTED, 0, IS_PRIVATE, WEIGHT_NOTE},
    {FROM_SITE | IS_MISSING | HAS_RIGHT_COPY | HAS_OWNER | IS_REQUIRED, 0, IS_PRIVATE, WEIGHT_ERROR},
    {FROM_SITE | IS_MISSING | HAS_RIGHT_COPY, 0, IS_PRIVATE, WEIGHT_WARNING},
    {FROM_SITE | IS_MISSING | IS_GUESSED | IS_ADD_ON, 0, IS_PRIVATE, WEIGHT_NONE},
    {FROM_SITE | IS_MISSING | IS_NEEDED | HAS_NEAR_MISS, 0, IS_PRIVATE, WEIGHT_ERROR},
    {FROM_SITE | IS_MISSING | HAS_WORKING_PART, 0, IS_PRIVATE | IS_DAMAGED, WEIGHT_WARNING},
    {FROM_SITE | IS_MISSING, 0, IS_PRIVATE, WEIGHT_ERROR},

    /* A machine that only builds has no driver, and is none the worse for it. */
    {IS_MISSING | IS_KERNEL | LACKS_DRIVER | IS_OPTIONAL, 0, HAS_RIGHT_COPY | HAS_NEAR_MISS, WEIGHT_NONE},
    {IS_MISSING | IS_KERNEL | LACKS_DRIVER, 0, HAS_RIGHT_COPY | HAS_NEAR_MISS | IS_NEEDED, WEIGHT_NO_DRIVER},
    {IS_MISSING | IS_KERNEL | LACKS_DRIVER, 0, HAS_RIGHT_COPY | HAS_NEAR_MISS | FROM_NAMED_FILE, WEIGHT_NO_DRIVER},

    /* In a tree, a program that cannot start; and a library that misses a file of the same tree. */
    {FROM_DIRECTORY | IS_AT_START | IS_CUDA | IS_MISSING, 0, HAS_RIGHT_COPY | HAS_OWNER, WEIGHT_ERROR},
    {FROM_DIRECTORY | LEADS_TO_CUDA, IS_AT_START | LIES_ELSEWHERE, IS_CUDA | IS_IN_SITE | IS_LOST_BY_OWNER, WEIGHT_WARNING},

    /* What is not worth telling. A file holds several guesses at where the driver may be. */
    {0, 0, IS_CUDA | IS_LOST_BY_OWNER | FROM_NAMED_FILE, WEIGHT_NONE},
    {0, 0, IS_CUDA | IS_LOST_BY_OWNER | IS_REQUIRED, WEIGHT_NONE},
    {IS_MISSING | IS_GUESSED | IS_DRIVER | IS_BY_PATH, 0, 0, WEIGHT_NONE},
    {FROM_DIRECTORY | IS_MISSING | IS_DRIVER | IS_OPTIONAL, 0, IS_VERSIONED, WEIGHT_NONE},
    {IS_CUDA | IS_MISSING | IS_OPTIONAL, 0, IS_REPAIRABLE | HAS_NEAR_MISS, WEIGHT_NONE},
    {IS_CUDA | IS_MISSING | IS_GUESSED, 0, IS_REPAIRABLE | HAS_NEAR_MISS | FROM_NAMED_FILE | IS_VERSIONED, WEIGHT_NONE},
    {IS_CUDA | IS_MISSING | IS_GUESSED, IS_DRIVER | IS_ADD_ON, IS_REPAIRABLE | HAS_NEAR_MISS | FROM_NAMED_FILE, WEIGHT_NONE},
    {IS_HYPOTHETICAL, 0, 0, WEIGHT_WARNING},

    /* A wrong copy. */
    {IS_STUB | IS_DRIVER | IS_OPTIONAL, 0, OPENS_DRIVER, WEIGHT_WARNING},
    {0, 0, IS_MISSING, WEIGHT_ERROR},
    /* A miss. In a directory, a file's host may first load what it needs by path. */
    {IS_OPTIONAL | HAS_RIGHT_COPY, 0, 0, WEIGHT_WARNING},
    {IS_OPTIONAL, 0, 0, WEIGHT_NOTE},
    {FROM_DIRECTORY, IS_PRIVATE | IS_OWN_PART, IS_LOST_BY_OWNER | HAS_RIGHT_COPY, WEIGHT_ERROR},
    {FROM_DIRECTORY | IS_NEEDED | HAS_NEAR_MISS, 0, IS_LOST_BY_OWNER | HAS_RIGHT_COPY, WEIGHT_ERROR},
    {FROM_DIRECTORY, 0, IS_LOST_BY_OWNER, WEIGHT_WARNING},
    {0, IS_REQUIRED | HAS_RIGHT_COPY | IS_OWN_PART | IS_TIE, 0, WEIGHT_ERROR},
    // clang-format on
};

enum weight severity_of(uint64_t traits)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if ((traits & rows[i].all) == rows[i].all && (!rows[i].any || (traits & rows[i].any)) &&
            !(traits & rows[i].none))
            return rows[i].weight;
    return WEIGHT_WARNING;
}
