#include "doctor/loading/loading.h"
#include "unit.h"

#define MISS (IS_CUDA | IS_MISSING)

static const struct {
    const char *story;
    uint64_t traits;
    enum weight weight;
} stories[] = {
    {"a named file lacks a dependency", FROM_NAMED_FILE | MISS | IS_NEEDED | IS_REQUIRED,
     WEIGHT_ERROR},
    {"it may try for one that is nowhere", FROM_NAMED_FILE | MISS | IS_OPTIONAL, WEIGHT_NONE},
    {"it may try for one that is installed",
     FROM_NAMED_FILE | MISS | IS_OPTIONAL | IS_REPAIRABLE | HAS_RIGHT_COPY, WEIGHT_WARNING},
    {"it gets a stub", FROM_NAMED_FILE | IS_CUDA | IS_STUB | IS_REQUIRED, WEIGHT_ERROR},
    {"a build machine has no driver",
     FROM_DIRECTORY | MISS | IS_KERNEL | IS_DRIVER | LACKS_DRIVER | IS_NEEDED, WEIGHT_NO_DRIVER},
    {"a host may load it first", FROM_DIRECTORY | MISS | IS_NEEDED | IS_REQUIRED, WEIGHT_WARNING},
    {"a package loads its wheel by path",
     FROM_SITE | MISS | HAS_RIGHT_COPY | IS_EXPECTED | IS_REQUIRED, WEIGHT_NOTE},
    {"a package's wheel is nowhere", FROM_SITE | MISS | IS_REQUIRED, WEIGHT_ERROR},
    {"a run ends on a miss", FROM_LOG | MISS | WAS_LAST | FAILED_SILENTLY, WEIGHT_ERROR},
    {"a run ends on a dependency that is not CUDA's",
     FROM_LOG | IS_REQUIRED | IS_MISSING | WAS_LAST | FAILED_SILENTLY, WEIGHT_ERROR},
    {"a run goes on after that", FROM_LOG | IS_MISSING, WEIGHT_NONE},
    {"a run gets it by another name", FROM_LOG | MISS | WAS_ANSWERED | WAS_LAST, WEIGHT_NONE},
    {"a run does without NCCL", FROM_LOG | MISS | IS_ADD_ON, WEIGHT_DONE_WITHOUT},
    {"a run falls back to the CPU", FROM_LOG | MISS, WEIGHT_ERROR},
    {"a run works only by a repair",
     FROM_LOG | MISS | IS_REPAIRABLE | WAS_REPAIRED | WAS_ANSWERED | WENT_ON, WEIGHT_ERROR},
    {"the check of the driver tells of one that is too old", IS_CUDA | IS_TOO_OLD, WEIGHT_NONE},
    {"a run's load fails for a dependency, which has the finding",
     FROM_LOG | HAS_OTHER_CAUSE | IS_CUDA, WEIGHT_NONE},
    {"a run gets a library on the way to CUDA after all", FROM_LOG | LEADS_TO_CUDA | WAS_ANSWERED,
     WEIGHT_NONE},
    {"a run never gets to CUDA for want of another library", FROM_LOG | LEADS_TO_CUDA,
     WEIGHT_ERROR},
    {"it goes on, and that library is on the machine",
     FROM_LOG | HAS_CUDA_ANYWAY | LEADS_TO_CUDA | LIES_ELSEWHERE, WEIGHT_WARNING},
    {"it goes on, and that library is nowhere", FROM_LOG | HAS_CUDA_ANYWAY | LEADS_TO_CUDA,
     WEIGHT_DONE_WITHOUT},
    {"a run gets a copy that is sure to fail", FROM_LOG | IS_CERTAIN | IS_CUDA, WEIGHT_ERROR},
    {"a run gets a doubtful copy", FROM_LOG | IS_CUDA, WEIGHT_WARNING},
    {"a library gets its own part only by a repair",
     FROM_LOG | IS_ADD_ON | IS_CUDA | IS_MISSING | IS_OWN_PART | WAS_REPAIRED, WEIGHT_ERROR},
    {"a repair supplies what was optional",
     FROM_LOG | IS_CUDA | IS_MISSING | IS_OPTIONAL | WAS_REPAIRED, WEIGHT_NOTE},
    {"a run ends on an optional miss", FROM_LOG | IS_CUDA | IS_MISSING | IS_OPTIONAL | WAS_LAST,
     WEIGHT_DONE_WITHOUT},
    {"a plugin lacks its add-on", FROM_LOG | IS_CUDA | IS_MISSING | IS_PLUGINS,
     WEIGHT_DONE_WITHOUT},
    {"a run fails right after it missed NCCL",
     FROM_LOG | FAILED_SILENTLY | IS_ADD_ON | IS_CUDA | IS_MISSING | WAS_LAST, WEIGHT_ERROR},
    {"a container was started without that part of the driver",
     FROM_LOG | MISS | IS_DRIVER | LACKS_CAPABILITY, WEIGHT_WARNING},
    {"the output names an add-on that a run went on without",
     FROM_LOG | MISS | IS_ADD_ON | IS_NAMED | WENT_ON, WEIGHT_ERROR},
    {"a run misses NCCL last, and prints another error", FROM_LOG | MISS | IS_ADD_ON | WAS_LAST,
     WEIGHT_DONE_WITHOUT},
    {"NCCL tries for a plugin, and the run then fails",
     FROM_LOG | IS_MISSING | WAS_LAST | FAILED_SILENTLY, WEIGHT_NONE},
    {"a script only tests for a library", FROM_LOG | IS_BY_SCRIPT | IS_CUDA | IS_MISSING | WENT_ON,
     WEIGHT_DONE_WITHOUT},
    {"a run goes on after a miss", FROM_LOG | IS_CUDA | IS_MISSING | WENT_ON, WEIGHT_WARNING},
    {"a package may try for one that is nowhere",
     FROM_DIRECTORY | FROM_SITE | IS_CUDA | IS_MISSING | IS_OPTIONAL, WEIGHT_NONE},
    {"a package holds a name without a version",
     FROM_DIRECTORY | FROM_SITE | IS_CUDA | IS_GUESSED | IS_MISSING, WEIGHT_NONE},
    {"a package's module needs its host to load things first",
     FROM_DIRECTORY | FROM_SITE | HAS_RIGHT_COPY | IS_CUDA | IS_EXPECTED | IS_MISSING | LACKS_OTHER,
     WEIGHT_NONE},
    {"a package needs a wheel that it does not declare or reach",
     FROM_DIRECTORY | FROM_SITE | HAS_OWNER | HAS_RIGHT_COPY | IS_CUDA | IS_MISSING | IS_REQUIRED,
     WEIGHT_ERROR},
    {"a stray file in a site does not reach a wheel",
     FROM_DIRECTORY | FROM_SITE | HAS_RIGHT_COPY | IS_CUDA | IS_MISSING, WEIGHT_WARNING},
    {"a package holds the name of NCCL",
     FROM_DIRECTORY | FROM_SITE | IS_ADD_ON | IS_CUDA | IS_GUESSED | IS_MISSING | IS_VERSIONED,
     WEIGHT_NONE},
    {"a module needs another release than is installed",
     FROM_DIRECTORY | FROM_SITE | HAS_NEAR_MISS | IS_CUDA | IS_MISSING | IS_NEEDED, WEIGHT_ERROR},
    {"a module gets a wrong copy, and another package loads the right one",
     FROM_DIRECTORY | FROM_SITE | HAS_RIGHT_COPY | IS_EXPECTED | IS_CUDA, WEIGHT_NOTE},
    {"a package holds the name of a library that is nowhere",
     FROM_DIRECTORY | FROM_SITE | IS_CUDA | IS_MISSING | IS_GUESSED | IS_VERSIONED, WEIGHT_ERROR},
    {"a library may try for the driver on a build machine",
     IS_CUDA | IS_KERNEL | IS_MISSING | IS_OPTIONAL | LACKS_DRIVER, WEIGHT_NONE},
    {"a named file opens the driver on a build machine",
     FROM_NAMED_FILE | IS_CUDA | IS_KERNEL | IS_MISSING | LACKS_DRIVER, WEIGHT_NO_DRIVER},
    {"a program in a tree cannot start", FROM_DIRECTORY | IS_AT_START | IS_CUDA | IS_MISSING,
     WEIGHT_ERROR},
    {"a CUDA program in a tree lacks another library", FROM_DIRECTORY | IS_AT_START | LEADS_TO_CUDA,
     WEIGHT_WARNING},
    {"a file in runfiles lacks a library that is not CUDA's", IS_REQUIRED, WEIGHT_NONE},
    {"a named file may try for one that is not CUDA's", FROM_NAMED_FILE, WEIGHT_NONE},
    {"a file holds a guess at the driver's path",
     FROM_NAMED_FILE | IS_BY_PATH | IS_CUDA | IS_DRIVER | IS_GUESSED | IS_MISSING, WEIGHT_NONE},
    {"a file in a tree may try the driver's unversioned name",
     FROM_DIRECTORY | HAS_NEAR_MISS | IS_CUDA | IS_DRIVER | IS_MISSING | IS_OPTIONAL, WEIGHT_NONE},
    {"a file in runfiles holds a name without a version", IS_CUDA | IS_GUESSED | IS_MISSING,
     WEIGHT_NONE},
    {"a file in runfiles holds the name of NCCL",
     IS_ADD_ON | IS_CUDA | IS_GUESSED | IS_MISSING | IS_VERSIONED, WEIGHT_NONE},
    {"a linker script would fail if anything opened it", IS_CUDA | IS_HYPOTHETICAL, WEIGHT_WARNING},
    {"a library that may try for the driver would get the stub",
     IS_CUDA | IS_DRIVER | IS_OPTIONAL | IS_STUB, WEIGHT_WARNING},
    {"a file would get a wrong copy of what it may open", IS_CUDA | IS_GUESSED, WEIGHT_ERROR},
    {"an optional library is installed in another release",
     HAS_NEAR_MISS | IS_CUDA | IS_MISSING | IS_OPTIONAL, WEIGHT_NOTE},
    {"a library in a tree lacks its own part", FROM_DIRECTORY | IS_CUDA | IS_MISSING | IS_OWN_PART,
     WEIGHT_ERROR},
    {"a file in a tree needs another release than is there",
     FROM_DIRECTORY | HAS_NEAR_MISS | IS_CUDA | IS_MISSING | IS_NEEDED, WEIGHT_ERROR},
};

START_TEST(lookups_weigh_as_users_would_expect)
{
    ck_assert_msg(severity_of(stories[_i].traits) == stories[_i].weight, "%s", stories[_i].story);
}
END_TEST

/* Whatever else is so, a wrong copy that a process has is never passed over. */
START_TEST(wrong_copy_in_a_process_is_told)
{
    uint64_t state = 1;
    for (int round = 0; round < 1000; round++) {
        state = str_hash(state, "next");
        uint64_t noise = state & ~(uint64_t)(IS_MISSING | IS_REFUSED | IS_TOO_OLD |
                                             HAS_OTHER_CAUSE | TRIED_BETTER_NAME);
        ck_assert_int_le(severity_of(noise | IS_CUDA | FROM_LOG), WEIGHT_WARNING);
        ck_assert_int_eq(severity_of((noise & ~(uint64_t)FROM_LOG) | FROM_LIVE_PROCESS),
                         WEIGHT_ERROR);
    }
}
END_TEST

void add_severity_tests(TCase *tests)
{
    tcase_add_loop_test(tests, lookups_weigh_as_users_would_expect, 0, COUNT_OF(stories));
    tcase_add_test(tests, wrong_copy_in_a_process_is_told);
}
