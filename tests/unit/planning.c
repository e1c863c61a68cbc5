/* Plans on a machine whose files exist only in memory. */
#include "policy/plan.h"
#include "policy/triage.h"
#include "unit.h"

static struct machine machine;
static struct variables variables;
static struct rules rules;
static struct resolver resolver;

/* `needs` holds names, split by spaces. */
static void library(const char *path, const char *soname, const char *needs)
{
    static uint64_t inode;
    struct elf_file file = {.path = path,
                            .state = ELF_VALID,
                            .header.e_type = ET_DYN,
                            .dynamic = true,
                            .id.inode = ++inode,
                            .links = {.soname = soname, .needed = str_split(arena, needs, " ")}};
    table_put(arena, &machine.files, path, ARENA_COPY(arena, file));
}

/* Stands for a repair: the names that are in /hidden come from there. */
static bool from_hidden(struct process *process, struct object *requester, const char *name,
                        struct found *found)
{
    (void)requester;
    struct elf_file *file = table_get(&process->machine->files, path_join(arena, "/hidden", name));
    *found = (struct found){.entry.via = VIA_LOCK, .file = file, .forced = true};
    return file;
}

static void start(const char *rule)
{
    machine = machine_here(arena, NULL);
    machine.no_cache = true;
    struct list dirs = list_of(arena, "/lib-dir");
    table_put(arena, &machine.subdirs, "/lib-dir", ARENA_COPY(arena, dirs));
    variables.value[VARIABLE_LD_LIBRARY_PATH] = "/lib-dir";
    variables.value[VARIABLE_CUDARESOLVE_RULES] = rule;
    rules = rules_load(arena, &variables, NULL);
    resolver = (struct resolver){
        arena,  process_new(&machine, &variables, NULL), ARENA_NEW(arena, struct inventory),
        &rules, ARENA_NEW(arena, struct memo),           .notices = ARENA_NEW(arena, struct list)};
    resolver.inventory->machine = &machine;
    resolver.process->pin = from_hidden;
    library("/lib-dir/root.so", "root.so", "a.so b.so c.so");
    library("/lib-dir/a.so", "a.so", "deep.so");
    library("/lib-dir/c.so", "c.so", "");
    library("/lib-dir/deep.so", "deep.so", "");
}

static struct plan plan_root(void)
{
    return plan_open(&resolver, resolver.process->program, "root.so");
}

static const char *steps_of(struct plan plan)
{
    static const char *const kinds[] = {"open", "list", "alias", "fail"};
    struct list words = {0};
    LIST_EACH (const struct step, step, plan.steps)
        list_add(
            arena, &words,
            str_printf(arena, "%s %s", kinds[step->kind], step->file ? step->file : step->name));
    return str_join(arena, words, ", ", SIZE_MAX);
}

START_TEST(sound_load_is_left_to_glibc)
{
    start(NULL);
    library("/lib-dir/b.so", "b.so", "");
    struct plan plan = plan_root();
    ck_assert(plan.complete);
    ck_assert_str_eq(steps_of(plan), "");
    ck_assert_uint_eq(plan.lookups.count, 5);
}
END_TEST

START_TEST(list_is_breadth_first_and_ends_at_the_last_repair)
{
    start(NULL);
    library("/hidden/b.so", "b.so", "");
    ck_assert_str_eq(steps_of(plan_root()), "open /lib-dir/root.so, list a.so, list /hidden/b.so");
}
END_TEST

START_TEST(file_with_another_soname_gets_an_alias)
{
    start(NULL);
    library("/hidden/b.so", "b-1a2b.so", "");
    ck_assert_ptr_nonnull(strstr(steps_of(plan_root()), "alias /hidden/b.so"));
}
END_TEST

START_TEST(load_that_cannot_work_names_its_obstacle)
{
    start(NULL);
    struct plan plan = plan_root();
    ck_assert(!plan.complete);
    ck_assert_str_eq(plan.obstacle->decision.name, "b.so");
    ck_assert_str_eq(steps_of(plan), "");
}
END_TEST

START_TEST(blocked_dependency_fails_the_load)
{
    start("block deep.so");
    library("/hidden/b.so", "b.so", "");
    ck_assert_str_eq(steps_of(plan_root()), "fail deep.so");
}
END_TEST

static const struct {
    const char *needs, *rule;
    bool is_plain;
} triages[] = {
    {"libm.so.6 c.so", NULL, true},  {"libcudart.so.12", NULL, false}, {"absent.so", NULL, false},
    {"c.so", "keep deep.so", false}, {"c.so", "keep other.so", true},
};

START_TEST(triage_looks_at_the_whole_load)
{
    start(triages[_i].rule);
    library("/lib-dir/b.so", "b.so", triages[_i].needs);
    ck_assert_int_eq(triage_load(resolver.process, &rules, resolver.process->program, "root.so",
                                 NULL) == TRIAGE_PLAIN,
                     triages[_i].is_plain);
}
END_TEST

void add_planning_tests(TCase *tests)
{
    tcase_add_test(tests, sound_load_is_left_to_glibc);
    tcase_add_test(tests, list_is_breadth_first_and_ends_at_the_last_repair);
    tcase_add_test(tests, file_with_another_soname_gets_an_alias);
    tcase_add_test(tests, load_that_cannot_work_names_its_obstacle);
    tcase_add_test(tests, blocked_dependency_fails_the_load);
    tcase_add_loop_test(tests, triage_looks_at_the_whole_load, 0, COUNT_OF(triages));
}
