#include "formats/linkline.h"
#include "loader/ldscript.h"
#include "loader/symbols.h"
#include "places/manifest.h"
#include "policy/rules.h"
#include "unit.h"

static const char *joined(struct list words)
{
    return str_join(arena, words, "|", SIZE_MAX);
}

static const char *errors_of(const struct rules *rules)
{
    struct buf text = {.arena = arena};
    LIST_EACH (const struct notice, error, rules->errors)
        notice_format(&text, error);
    return buf_finish(&text);
}

START_TEST(rules_with_quotes_and_comments)
{
    struct rules rules = {0};
    rules_parse(arena, &rules, "Redirect a* \"/x; #y\" FROM p.so; search /z#1 # note", "V", false);
    ck_assert_str_eq(errors_of(&rules), "");
    ck_assert_str_eq(rules_match(&rules, "/d/ab", "/e/p.so")->target, "/x; #y");
    ck_assert_ptr_null(rules_match(&rules, "ab", "/e/q.so"));
    ck_assert_str_eq(((struct rule *)rules.rules.items[1])->target, "/z#1");
}
END_TEST

static const char *const bad_rules[][2] = {
    {"frob x", "is no rule"},      {"redirect a", "expected"}, {"search /a b", "quotes around"},
    {"search \"/a", "not closed"}, {"search lib", "relative"}, {"search /$HOME", "unknown token"},
    {"keep \"\"", "expected"},
};

START_TEST(bad_rule_is_named_and_the_next_is_read)
{
    struct rules rules = {0};
    rules_parse(arena, &rules, str_printf(arena, "\r\n%s\r\nkeep x", bad_rules[_i][0]), "file",
                true);
    ck_assert_uint_eq(rules.rules.count, 1);
    ck_assert(str_glob(str_printf(arena, "file:2: *%s*", bad_rules[_i][1]), errors_of(&rules)));
}
END_TEST

START_TEST(manifest_escapes)
{
    struct manifest_entry entry;
    char line[] = " a\\sb\\bn /x y\\nz";
    ck_assert(manifest_parse_line(line, strlen(line), &entry));
    ck_assert_str_eq(entry.name, "a b\\n");
    ck_assert_str_eq(entry.target, "/x y\nz");
    ck_assert(!manifest_parse_line(str_copy(arena, "alone"), strlen("alone"), &entry));
}
END_TEST

START_TEST(linker_scripts)
{
    struct ldscript script =
        ldscript_parse(arena, "/* INPUT(no) */OUTPUT_FORMAT(elf)GROUP(a,\"b c\" AS_NEEDED(-ld))");
    ck_assert_str_eq(joined(script.inputs), "a|b c|-ld");
    ck_assert(!script.unfinished && ldscript_parse(arena, "GROUP ( a").unfinished);
}
END_TEST

START_TEST(link_lines)
{
    struct link_line link = link_line_parse(
        arena, "cc -o x.so 'a b.o' -L d -Wl,-Le,-rpath,f.so,-Bstatic -l m \\\n -Xlinker -lz");
    ck_assert_str_eq(joined(link.dirs), "d|e");
    ck_assert_uint_eq(link.inputs.count, 3);
    ck_assert_str_eq(((struct link_input *)link.inputs.items[0])->file, "a b.o");
    ck_assert(((struct link_input *)link.inputs.items[2])->is_static);
    ck_assert_ptr_nonnull(link_line_parse(arena, "cc 'open").error);
}
END_TEST

START_TEST(own_imports_name_their_library)
{
    struct list imports = symbols_imported(arena, elf_read(arena, "/proc/self/exe"));
    const char *library = NULL;
    LIST_EACH (const struct symbol_import, import, imports)
        if (str_equal(import->name, "fnmatch"))
            library = import->library;
    ck_assert_pstr_eq(library, "libc.so.6");
}
END_TEST

void add_parser_tests(TCase *tests)
{
    tcase_add_test(tests, rules_with_quotes_and_comments);
    tcase_add_loop_test(tests, bad_rule_is_named_and_the_next_is_read, 0, COUNT_OF(bad_rules));
    tcase_add_test(tests, manifest_escapes);
    tcase_add_test(tests, linker_scripts);
    tcase_add_test(tests, link_lines);
    tcase_add_test(tests, own_imports_name_their_library);
}
