#include "base/hashset.h"
#include "base/path.h"
#include "base/release.h"
#include "base/table.h"
#include "base/variables.h"
#include "formats/shell.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>

static void open_then_exhaust(void *fd)
{
    *(int *)fd = arena_open(arena, "/", 0);
    arena_alloc(arena, SIZE_MAX / 4);
    ck_abort();
}

START_TEST(exhaustion_unwinds_and_descriptors_are_closed)
{
    int fd = -1;
    ck_assert(!arena_guard(arena, open_then_exhaust, &fd));
    ck_assert_int_ge(fcntl(fd, F_GETFD), 0);
    arena_release(arena);
    ck_assert_int_eq(fcntl(fd, F_GETFD), -1);
}
END_TEST

START_TEST(formatting)
{
    ck_assert_str_eq(str_printf(arena, "%s %.*s %d %06ld %zu %02x %c%%", "a", 2, "xyz", -3, 42L,
                                (size_t)7, 10U, 'k'),
                     "a xy -3 000042 7 0a k%");
    ck_assert_str_eq(str_error(ESTALE), "stale file handle");
    ck_assert_str_eq(shell_quote(arena, "it's $x"), "'it'\\''s $x'");
}
END_TEST

START_TEST(json_is_always_valid_text)
{
    struct buf buf = {.arena = arena};
    buf_add_json(&buf, "\"\n\xc3\xa9\xc0\x80\xed\xa0\x80\xe2\x82");
    ck_assert_str_eq(buf.text,
                     "\"\\\"\\u000a\xc3\xa9\\\\xc0\\\\x80\\\\xed\\\\xa0\\\\x80\\\\xe2\\\\x82\"");
}
END_TEST

START_TEST(globs_agree_with_fnmatch)
{
    static const char *const patterns[] = {"*",      "lib*.so*", "a?c", "[a-c]*", "[!a]*",
                                           "*a*a*b", "[",        "[]]", "a[b-]",  ""};
    static const char *const names[] = {"",  "abc", "lib.so", "libx.so.1", "aaab",
                                        "[", "]",   "a-",     "x/y"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            ck_assert_msg(str_glob(patterns[i], names[j]) == !fnmatch(patterns[i], names[j], 0),
                          "%s on %s", patterns[i], names[j]);
}
END_TEST

START_TEST(real_paths_agree_with_realpath)
{
    static const char *const paths[] = {
        "/", "/..", "/bin/sh", "/bin/../bin/.//sh", ".", "/proc/self/exe", "/absent/.."};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char expected[PATH_MAX];
        const char *real = realpath(paths[i], expected);
        ck_assert_pstr_eq(path_real(arena, paths[i]), real);
    }
}
END_TEST

START_TEST(releases_compare_as_numbers_and_keep_their_zeros)
{
    struct release old = release_parse("580.95.05.", NULL);
    struct release new = release_parse("580.178.04", NULL);
    ck_assert_str_eq(old.text, "580.95.05");
    ck_assert_int_lt(release_compare(&old, &new, 3), 0);
    ck_assert_int_eq(release_compare(&old, &new, 1), 0);
}
END_TEST

START_TEST(tables_and_sorting_at_size)
{
    struct table table = {0};
    struct list keys = {0};
    for (int i = 0; i < 5000; i++) {
        list_add(arena, &keys, str_printf(arena, "%04d", i * 7919 % 5000));
        ck_assert(table_first_time(arena, &table, keys.items[i]));
    }
    list_sort_strings(keys);
    for (int i = 0; i < 5000; i++)
        ck_assert(str_equal(keys.items[i], str_printf(arena, "%04d", i)) &&
                  table_get(&table, keys.items[i]));
}
END_TEST

START_TEST(a_variable_that_is_defined_twice_is_read_as_its_reader_does)
{
    char *const environment[] = {"CUDA_HOME=/first",
                                 "LD_LIBRARY_PATH=/first",
                                 "CUDA_HOME_X=/x",
                                 "CUDA_HOME=/last",
                                 "LD_LIBRARY_PATH=/last",
                                 "HOME=",
                                 NULL};
    struct variables variables;
    variables_read(&variables, environment);
    ck_assert_str_eq(variables.value[VARIABLE_CUDA_HOME], "/first");
    ck_assert_str_eq(variables.value[VARIABLE_LD_LIBRARY_PATH], "/last");
    ck_assert_ptr_null(variables.value[VARIABLE_HOME]);
}
END_TEST

START_TEST(names_of_variables_fit_their_rows)
{
    const struct variable_row *row = &variable_rows[_i];
    ck_assert(!row->name[sizeof row->name - 1] && !row->detail[sizeof row->detail - 1]);
}
END_TEST

START_TEST(crowded_hash_set_forgets_and_says_so)
{
    static _Atomic uint64_t words[33];
    struct hashset set = HASHSET(words);
    ck_assert(hashset_add(set, 0) && !hashset_add(set, 0) && !hashset_may_have(set, 1));
    for (uint64_t hash = 1; hash < 100; hash++)
        ck_assert(hashset_add(set, hash << 12) && hashset_has(set, hash << 12));
    for (uint64_t hash = 1; hash < 100; hash++)
        ck_assert(hashset_may_have(set, hash << 12) && !hashset_has(set, hash));
}
END_TEST

void add_base_tests(TCase *tests)
{
    tcase_add_test(tests, crowded_hash_set_forgets_and_says_so);
    tcase_add_test(tests, a_variable_that_is_defined_twice_is_read_as_its_reader_does);
    tcase_add_loop_test(tests, names_of_variables_fit_their_rows, 0, VARIABLE_COUNT);
    tcase_add_test(tests, exhaustion_unwinds_and_descriptors_are_closed);
    tcase_add_test(tests, formatting);
    tcase_add_test(tests, json_is_always_valid_text);
    tcase_add_test(tests, globs_agree_with_fnmatch);
    tcase_add_test(tests, real_paths_agree_with_realpath);
    tcase_add_test(tests, releases_compare_as_numbers_and_keep_their_zeros);
    tcase_add_test(tests, tables_and_sorting_at_size);
}
