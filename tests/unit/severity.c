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
    {"a run ends on a miss", FROM_LOG | MISS | WAS_LAST | ENDED_BADLY, WEIGHT_ERROR},
    {"a run ends on one that is not CUDA's", FROM_LOG | IS_MISSING | WAS_LAST | ENDED_BADLY,
     WEIGHT_ERROR},
    {"a run goes on after that", FROM_LOG | IS_MISSING | ENDED_WELL, WEIGHT_NONE},
    {"a run gets it by another name", FROM_LOG | MISS | WAS_ANSWERED | WAS_LAST, WEIGHT_NONE},
    {"a run does without NCCL", FROM_LOG | MISS | IS_ADD_ON | ENDED_WELL, WEIGHT_DONE_WITHOUT},
    {"a run falls back to the CPU", FROM_LOG | MISS | ENDED_WELL, WEIGHT_ERROR},
    {"a run works only by a repair",
     FROM_LOG | MISS | IS_REPAIRABLE | WAS_REPAIRED | WAS_ANSWERED | WENT_ON, WEIGHT_ERROR},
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
        ck_assert_int_eq(severity_of(noise | FROM_LIVE_PROCESS), WEIGHT_ERROR);
    }
}
END_TEST

void add_severity_tests(TCase *tests)
{
    tcase_add_loop_test(tests, lookups_weigh_as_users_would_expect, 0, COUNT_OF(stories));
    tcase_add_test(tests, wrong_copy_in_a_process_is_told);
}
