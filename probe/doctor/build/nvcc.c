/* Asking an nvcc for its release, its link path and its architectures. */
#include "common/keyed.h"
#include "doctor/build/build.h"
#include "doctor/inputs.h"
#include "doctor/toolchain/toolchain.h"
#include "formats/ar.h"
#include "formats/shell.h"
#include "knowledge/releases.h"
#include "system/tool.h"

enum {
    NVCC_SECONDS = 20
};

/* A log may have thousands of commands for one nvcc. */
const char *nvcc_ask(struct facts *facts, const char *const *words)
{
    const char *key = str_printf(facts->arena, "%s %s", words[1], words[0]);
    if (!table_get(&facts->build->nvcc_answers, key)) {
        char *const *entries = facts->environment->entries;
        /* With a bad option in these, nvcc tells nothing of itself. A dry run is to show them. */
        if (!str_equal(words[1], "-dryrun")) {
            entries = environment_with(facts->arena, entries, "NVCC_PREPEND_FLAGS", NULL);
            entries = environment_with(facts->arena, entries, "NVCC_APPEND_FLAGS", NULL);
        }
        const char *output = tool_run(facts->arena, words, entries, true, NVCC_SECONDS).output;
        table_put(facts->arena, &facts->build->nvcc_answers, key, output ? output : "");
    }
    return table_get(&facts->build->nvcc_answers, key);
}

struct release nvcc_release(struct facts *facts, const char *nvcc)
{
    const char *words[] = {nvcc, "--version", NULL};
    return toolkit_release_after(nvcc_ask(facts, words), ", release ");
}

static struct release home_release(struct facts *facts, const char *home)
{
    if (!table_get(&facts->build->home_releases, home)) {
        struct release release = toolkit_release(facts, home);
        release = release.count ? release
                                : nvcc_release(facts, path_join(facts->arena, home, "bin/nvcc"));
        table_put(facts->arena, &facts->build->home_releases, home,
                  ARENA_COPY(facts->arena, release));
    }
    return *(struct release *)table_get(&facts->build->home_releases, home);
}

/* The -L of the device link step in `nvcc -dryrun`, which reads and writes no file. */
static struct list nvcc_dirs(struct arena *arena, struct list lines)
{
    struct list dirs = {0};
    LIST_EACH (const char, line, lines) {
        if (str_glob("#$ *nvlink *", line))
            return link_line_parse(arena, line).dirs;
        if (str_after(line, "#$ LIBRARIES="))
            dirs = link_line_parse(arena, strchr(line, '=') + 1).dirs;
    }
    return dirs;
}

/* From 11.1 on, nvcc lists them itself. */
bool nvcc_knows(struct facts *facts, const char *nvcc, const char *architecture)
{
    const char *listed = nvcc_ask(facts, (const char *[]){nvcc, "--list-gpu-arch", NULL});
    int number = release_parse(architecture, NULL).part[0];
    if (str_after(listed, "compute_"))
        return strstr(listed, str_printf(facts->arena, "compute_%d\n", number));
    struct release own = nvcc_release(facts, nvcc);
    struct release first = releases_first_cuda(number);
    return release_compare(&own, &first, 2) >= 0 &&
           (!releases_dropped_in(number) || own.part[0] < releases_dropped_in(number));
}

bool nvcc_has_option(struct facts *facts, const char *nvcc, const char *option)
{
    const char *help = nvcc_ask(facts, (const char *[]){nvcc, "--help", NULL});
    struct list words = str_split(facts->arena, help, " \n(){|}");
    /* An early nvcc drops a dash from the option that it rejects. */
    return list_has_string(words, option) ||
           list_has_string(words, str_printf(facts->arena, "-%s", option));
}

static void note_use(struct facts *facts, struct toolkit *toolkit, struct list words)
{
    bool links_device_code =
        !list_has_string(words, "--no-device-link") && !list_has_string(words, "-nodlink");
    struct arena *arena = facts->arena;
    LIST_EACH (const char, word, words)
        LIST_EACH_OF (const char, part, str_split(arena, word, "=,[]\""))
            if (str_glob_any("sm_[0-9]*[0-9af] compute_[0-9]*[0-9af]", part) && !strchr(part, '.'))
                list_add_unique(arena, &toolkit->architectures, strchr(part, '_') + 1);
    for (size_t i = 1; i < words.count; i++) {
        const char *word = words.items[i];
        struct release release = str_glob_any("[!-]*.o [!-]*.a", word) &&
                                         !str_equal(words.items[i - 1], "-o") &&
                                         !toolkit->is_of_object && links_device_code
                                     ? archive_cuda_release(arena, word)
                                     : (struct release){0};
        if (release_compare(&release, &toolkit->compiler, 2) <= 0)
            continue;
        toolkit->archive = word;
        toolkit->of_archive = release;
        toolkit->is_of_object = true;
    }
    LIST_EACH_OF (const char, nvcc,
                  toolkit->is_of_object ? choice_toolkits(facts, &(struct job){0})
                                        : (struct list){0}) {
        struct release release = nvcc_release(facts, nvcc);
        if (!toolkit->other && release_compare(&release, &toolkit->of_archive, 2) >= 0) {
            toolkit->other = nvcc;
            toolkit->of_other = release;
        }
    }
    toolkit->has_run = true;
}

static void examine(struct facts *facts, const struct nvcc_use *use, struct list dirs,
                    const char *archive)
{
    struct arena *arena = facts->arena;
    struct toolkit toolkit = {
        .nvcc = use ? use->path : program_find(arena, "nvcc", facts->environment->search),
        .home = variables_dir(&facts->environment->variables, VARIABLE_CUDA_HOME)};
    if (!toolkit.nvcc)
        return;
    toolkit.compiler = nvcc_release(facts, toolkit.nvcc);
    if (toolkit.compiler.count < 2)
        return;
    if (toolkit.home)
        toolkit.of_home = home_release(facts, toolkit.home);
    const char *words[] = {toolkit.nvcc, "-dryrun", "-rdc=true", "cudaresolve.cu", NULL};
    struct list lines = str_split(arena, nvcc_ask(facts, words), "\n");
    if (!archive) {
        list_extend(arena, &toolkit.dirs, dirs);
        list_extend(arena, &toolkit.dirs, nvcc_dirs(arena, lines));
    }
    toolkit.archive = archive ? archive : link_line_find(arena, toolkit.dirs, "cudadevrt", true);
    if (toolkit.archive)
        toolkit.of_archive = archive_cuda_release(arena, toolkit.archive);
    toolkit.nvcc_home = path_dir(arena, path_dir(arena, path_real(arena, toolkit.nvcc)));
    /* What is on PATH may be ccache, or another wrapper. */
    LIST_EACH (const char, line, lines)
        if (str_after(line, "#$ _HERE_=/"))
            toolkit.nvcc_home = path_dir(arena, strchr(line, '/'));
    toolkit.is_for_archive = archive;
    if (use)
        note_use(facts, &toolkit, use->words);
    LIST_ADD_COPY(arena, &facts->build->toolkits, toolkit);
}

void input_nvcc(struct facts *facts, struct list dirs, const char *archive)
{
    const char *key = str_printf(facts->arena, "nvcc %s\n%s", archive ? archive : "",
                                 str_join(facts->arena, dirs, "\n", SIZE_MAX));
    if (table_first_time(facts->arena, &facts->build->nvcc_examined, key))
        examine(facts, NULL, dirs, archive);
}

void input_nvcc_use(struct facts *facts, struct nvcc_use use)
{
    struct arena *arena = facts->arena;
    LIST_ADD_COPY(arena, &facts->build->nvcc_uses, use);
    examine(facts, &use, link_line_parse(arena, shell_command(arena, use.words)).dirs, NULL);
}

void input_builds(struct facts *facts, struct list started)
{
    struct arena *arena = facts->arena;
    struct table by_path = {0};
    struct list uses = {0};
    struct started_program command = {
        facts->command->program, .arguments = link_line_parse(arena, facts->command->line).words};
    struct list all = list_of(arena, &command);
    list_extend(arena, &all, started);
    LIST_EACH (const struct started_program, program, all) {
        if (!str_equal(path_base(program->path), "nvcc"))
            continue;
        struct nvcc_use *use = KEYED(arena, &by_path, struct nvcc_use, "%s", program->path);
        if (!use->path)
            list_add(arena, &uses, use);
        use->path = program->path;
        list_extend(arena, &use->words, program->arguments);
    }
    LIST_EACH (const struct nvcc_use, use, uses)
        input_nvcc_use(facts, *use);
}
