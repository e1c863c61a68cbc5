/* How much a faulty lookup matters. cudaresolve-internals(7) states these rules. */
#include "doctor/loading/loading.h"

static bool has_all(uint64_t traits, uint64_t wanted)
{
    return (traits & wanted) == wanted;
}

/* Programs try for such a library, and commonly do without. */
static bool is_dispensable(uint64_t traits)
{
    if (!(traits & IS_CUDA))
        return !(traits & LEADS_TO_CUDA) || (traits & (WENT_ON | HAS_CUDA_ANYWAY));
    if (has_all(traits, IS_OWN_PART | WAS_REPAIRED))
        return false;
    if (traits & (IS_OPTIONAL | IS_PLUGINS | SEARCHES_ON))
        return true;
    return !(traits & (IS_REQUIRED | IS_CERTAIN | IS_REPAIRABLE)) &&
           ((traits & (IS_ADD_ON | IS_DRIVER)) || has_all(traits, IS_BY_SCRIPT | WENT_ON));
}

static enum weight weight_in_a_run(uint64_t traits)
{
    bool is_wrong_copy = (traits & IS_CUDA) && !(traits & IS_MISSING);
    bool was_made_up_for = (traits & WAS_ANSWERED) && !(traits & WAS_REPAIRED) &&
                           !has_all(traits, IS_NAMED | WAS_LAST) &&
                           (!is_wrong_copy || (traits & IS_REFUSED));
    if (was_made_up_for || (traits & (HAS_OTHER_CAUSE | TRIED_BETTER_NAME)))
        return WEIGHT_NONE;
    if (is_wrong_copy)
        return traits & (IS_NAMED | IS_REFUSED | IS_CERTAIN | IS_REPAIRABLE) ? WEIGHT_ERROR
                                                                             : WEIGHT_WARNING;
    if (((traits & IS_NAMED) && !(traits & IS_PLUGINS)) ||
        (has_all(traits, WAS_LAST | FAILED_SILENTLY) &&
         (traits & (IS_CUDA | IS_REQUIRED | LEADS_TO_CUDA))))
        return WEIGHT_ERROR;
    if (is_dispensable(traits))
        return traits & WAS_REPAIRED                          ? WEIGHT_NOTE
               : !(traits & (IS_CUDA | LEADS_TO_CUDA))        ? WEIGHT_NONE
               : traits & (LIES_ELSEWHERE | LACKS_CAPABILITY) ? WEIGHT_WARNING
                                                              : WEIGHT_DONE_WITHOUT;
    bool had_to_succeed = traits & (IS_REQUIRED | IS_CERTAIN | IS_REPAIRABLE);
    return had_to_succeed || !(traits & WENT_ON) ? WEIGHT_ERROR : WEIGHT_WARNING;
}

/* Python code may load a library by its path first, or never load the file that needs it. */
static enum weight weight_in_a_package(uint64_t traits)
{
    if ((traits & IS_OPTIONAL) || ((traits & IS_GUESSED) && !(traits & IS_VERSIONED)))
        return WEIGHT_NONE;
    if (has_all(traits, HAS_RIGHT_COPY | IS_EXPECTED))
        return traits & LACKS_OTHER ? WEIGHT_NONE : WEIGHT_NOTE;
    if (traits & HAS_RIGHT_COPY)
        return has_all(traits, HAS_OWNER | IS_REQUIRED) ? WEIGHT_ERROR : WEIGHT_WARNING;
    return has_all(traits, IS_GUESSED | IS_ADD_ON) ? WEIGHT_NONE : WEIGHT_ERROR;
}

/* The file only may try for the library, and there is no copy that it could be meant to get. */
static bool is_idle_try(uint64_t traits)
{
    if ((traits & IS_DRIVER) &&
        (has_all(traits, IS_GUESSED | IS_BY_PATH) ||
         (has_all(traits, FROM_DIRECTORY | IS_OPTIONAL) && !(traits & IS_VERSIONED))))
        return true;
    if (traits & (IS_REPAIRABLE | HAS_NEAR_MISS))
        return false;
    return (traits & IS_OPTIONAL) ||
           ((traits & IS_GUESSED) && !(traits & FROM_NAMED_FILE) &&
            (!(traits & IS_VERSIONED) || (traits & (IS_DRIVER | IS_ADD_ON))));
}

static enum weight weight_of_a_miss(uint64_t traits)
{
    bool has_no_copy = !(traits & (HAS_RIGHT_COPY | HAS_NEAR_MISS));
    if ((traits & FROM_SITE) &&
        (!(traits & IS_PRIVATE) || (traits & (HAS_RIGHT_COPY | IS_LINKED)) == HAS_RIGHT_COPY))
        return weight_in_a_package(traits);
    /* A machine that only builds has no driver, and is none the worse for it. */
    if (has_all(traits, IS_KERNEL | LACKS_DRIVER) && has_no_copy &&
        !has_all(traits, IS_NEEDED | FROM_NAMED_FILE))
        return traits & IS_OPTIONAL ? WEIGHT_NONE : WEIGHT_NO_DRIVER;
    if (is_idle_try(traits))
        return WEIGHT_NONE;
    if (traits & IS_OPTIONAL)
        return traits & HAS_RIGHT_COPY ? WEIGHT_WARNING : WEIGHT_NOTE;
    /* A program may join such a name to a directory of its own, as the toolkit's tools do. */
    if (has_all(traits, FROM_DIRECTORY | IS_GUESSED) &&
        !(traits & (IS_VERSIONED | IS_LOST_BY_OWNER)))
        return WEIGHT_NOTE;
    /* In a directory, a library's host may first load what it needs by path. */
    if ((traits & FROM_DIRECTORY) && !(traits & IS_LOST_BY_OWNER))
        return !(traits & HAS_RIGHT_COPY) && ((traits & (IS_PRIVATE | IS_OWN_PART)) ||
                                              has_all(traits, IS_NEEDED | HAS_NEAR_MISS) ||
                                              ((traits & IS_AT_START) && !(traits & HAS_OWNER)))
                   ? WEIGHT_ERROR
                   : WEIGHT_WARNING;
    return traits & (IS_REQUIRED | HAS_RIGHT_COPY | IS_OWN_PART | IS_TIE) ? WEIGHT_ERROR
                                                                          : WEIGHT_WARNING;
}

static enum weight weight_on_paper(uint64_t traits)
{
    /* With no newer driver at hand, the check of the driver has more to say. */
    if ((traits & IS_TOO_OLD) && !(traits & HAS_RIGHT_COPY))
        return WEIGHT_NONE;
    if ((traits & FROM_LIVE_PROCESS) ||
        (has_all(traits, IS_MODULES_COMMAND | IS_MISSING | LEADS_TO_CUDA) && !(traits & IS_DRIVER)))
        return WEIGHT_ERROR;
    if (!(traits & (IS_CUDA | IS_LOST_BY_OWNER)) && !has_all(traits, FROM_NAMED_FILE | IS_REQUIRED))
        return has_all(traits, FROM_DIRECTORY | LEADS_TO_CUDA) &&
                       (traits & (IS_AT_START | LIES_ELSEWHERE)) && !(traits & IS_IN_SITE)
                   ? WEIGHT_WARNING
                   : WEIGHT_NONE;
    if ((traits & IS_HYPOTHETICAL) ||
        (has_all(traits, IS_STUB | IS_DRIVER | IS_OPTIONAL) && !(traits & OPENS_DRIVER)))
        return WEIGHT_WARNING;
    if (traits & IS_MISSING)
        return weight_of_a_miss(traits);
    return has_all(traits, HAS_RIGHT_COPY | IS_EXPECTED) ? WEIGHT_NOTE : WEIGHT_ERROR;
}

enum weight severity_of(uint64_t traits)
{
    return traits & FROM_LOG ? weight_in_a_run(traits) : weight_on_paper(traits);
}
