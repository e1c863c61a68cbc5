/* The nvcc on PATH, CUDA_HOME and the libcudadevrt.a that nvcc links must be of one toolkit. */
#include "doctor/evidence/toolkit.h"
#include "base/file.h"
#include "doctor/checks.h"
#include "doctor/evidence/archive.h"
#include "doctor/remedies.h"
#include "launch/capture.h"
#include "loader/program.h"

enum {
    NVCC_SECONDS = 20
};

struct toolkit {
    const char *nvcc, *home, *archive;
    struct release compiler, of_home, of_archive;
    struct list dirs;
};

static const char *run_nvcc(struct doctor *doctor, const char *const *words)
{
    return capture(doctor->arena, (char *const *)words, doctor->environment->entries, true,
                   NVCC_SECONDS);
}

static struct release nvcc_release(struct doctor *doctor, const char *nvcc)
{
    const char *words[] = {nvcc, "--version", NULL};
    return toolkit_release_after(run_nvcc(doctor, words), ", release ");
}

static struct release home_release(struct doctor *doctor, const char *home)
{
    struct release release = toolkit_release(doctor, home);
    return release.count ? release
                         : nvcc_release(doctor, path_join(doctor->arena, home, "bin/nvcc"));
}

/* The -L of the device link step in `nvcc -dryrun`, which reads and writes no file. */
static struct list nvcc_dirs(struct doctor *doctor, const char *nvcc)
{
    struct arena *arena = doctor->arena;
    const char *words[] = {nvcc, "-dryrun", "-rdc=true", "cudaresolve.cu", NULL};
    struct list lines = str_split(arena, run_nvcc(doctor, words), "\n");
    struct list dirs = {0};
    LIST_EACH (const char, line, lines) {
        if (str_glob("#$ *nvlink *", line))
            return link_line_parse(arena, line).dirs;
        if (str_after(line, "#$ LIBRARIES="))
            dirs = link_line_parse(arena, strchr(line, '=') + 1).dirs;
    }
    return dirs;
}

/* The module that was loaded last supplies nvcc, and the toolkit's own should. */
static bool add_module_fix(struct doctor *doctor, struct finding *finding)
{
    struct arena *arena = doctor->arena;
    struct list modules = remedy_cuda_modules(doctor);
    if (modules.count)
        finding_add_evidence(finding, "LOADEDMODULES has, in this order: %s",
                             str_join(arena, modules, ", ", SIZE_MAX));
    if (modules.count < 2 || str_glob_any("cuda* CUDA*", modules.items[modules.count - 1]))
        return false;
    struct fix unload = fix_command(arena, "module", "unload", NULL);
    struct fix load = fix_command(arena, "module", "load", NULL);
    for (size_t i = modules.count; i-- > 0;) {
        list_add(arena, &unload.words, modules.items[i]);
        list_add(arena, &load.words, modules.items[i]);
    }
    fix_add(finding, unload);
    fix_add(finding, load);
    return true;
}

static void describe(struct doctor *doctor, struct finding *finding, const struct toolkit *toolkit)
{
    finding_add_evidence(finding, "the nvcc on PATH is %s, and reports %s", toolkit->nvcc,
                         toolkit->compiler.text);
    if (toolkit->home)
        finding_add_evidence(finding, "CUDA_HOME is %s, of release %s", toolkit->home,
                             toolkit->of_home.count ? toolkit->of_home.text : "unknown");
    if (toolkit->dirs.count)
        finding_add_evidence(finding, "it links from %s",
                             str_join(doctor->arena, toolkit->dirs, ", ", SIZE_MAX));
}

/* The flags less those that name the directory, as one word; none if nothing is left. */
static struct list without_dir(struct arena *arena, const char *flags, const char *dir)
{
    struct list kept = {0};
    LIST_EACH_OF (const char, word, str_split(arena, flags, " ")) {
        if (strstr(word, dir))
            kept.count -=
                kept.count && str_glob_any("-L --library-path", kept.items[kept.count - 1]);
        else if (*word)
            list_add(arena, &kept, word);
    }
    return list_of(arena, kept.count ? str_join(arena, kept, " ", SIZE_MAX) : NULL);
}

static void report_archive(struct doctor *doctor, const struct toolkit *toolkit)
{
    const struct release *ours = &toolkit->compiler;
    const struct release *theirs = &toolkit->of_archive;
    bool newer = release_compare(theirs, ours, 2) > 0;
    struct finding *finding = doctor_add_finding(
        doctor, FINDING_TOOLKIT_MISMATCH, newer ? SEVERITY_ERROR : SEVERITY_WARNING,
        "nvcc is release %s, and %s is release %s", ours->text, toolkit->archive, theirs->text);
    if (newer)
        finding_add_evidence(finding,
                             "the device link fails with \"newer than toolkit (%d%d vs %d%d)\"",
                             theirs->part[0], theirs->part[1], ours->part[0], ours->part[1]);
    describe(doctor, finding, toolkit);
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "LIBRARIES"};
    const char *dir = path_dir(doctor->arena, toolkit->archive);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = doctor_variable(doctor, variables[i]);
        if (value && strstr(value, dir))
            fix_add(finding, (struct fix){FIX_SET, variables[i],
                                          .words = without_dir(doctor->arena, value, dir)});
    }
    if (finding->fixes.count || !add_module_fix(doctor, finding))
        fix_advise(finding, "Take %s off the link path, or use the nvcc of release %s.", dir,
                   theirs->text);
}

static void report_home(struct doctor *doctor, const struct toolkit *toolkit)
{
    struct arena *arena = doctor->arena;
    struct finding *finding = doctor_add_finding(doctor, FINDING_TOOLKIT_MISMATCH, SEVERITY_WARNING,
                                                 "nvcc is release %s, and CUDA_HOME is release %s",
                                                 toolkit->compiler.text, toolkit->of_home.text);
    describe(doctor, finding, toolkit);
    const char *home = path_dir(arena, path_dir(arena, path_real(arena, toolkit->nvcc)));
    if (!add_module_fix(doctor, finding))
        fix_replace(finding, "CUDA_HOME", toolkit->home, home);
}

void check_toolkit(struct doctor *doctor, struct list dirs, const char *archive)
{
    struct arena *arena = doctor->arena;
    struct toolkit toolkit = {
        .nvcc = program_find(arena, "nvcc", doctor->environment->search),
        .home = variables_dir(&doctor->environment->variables, VARIABLE_CUDA_HOME)};
    if (!toolkit.nvcc)
        return;
    toolkit.compiler = nvcc_release(doctor, toolkit.nvcc);
    if (toolkit.compiler.count < 2)
        return;
    if (toolkit.home)
        toolkit.of_home = home_release(doctor, toolkit.home);
    if (!archive) {
        list_extend(arena, &toolkit.dirs, dirs);
        list_extend(arena, &toolkit.dirs, nvcc_dirs(doctor, toolkit.nvcc));
    }
    toolkit.archive = archive ? archive : link_line_find(arena, toolkit.dirs, "cudadevrt", true);
    if (toolkit.archive)
        toolkit.of_archive = archive_cuda_release(arena, toolkit.archive);
    /* An older archive of the same major links. */
    if (release_compare(&toolkit.of_archive, &toolkit.compiler, 2) > 0 ||
        release_compare(&toolkit.of_archive, &toolkit.compiler, 1) < 0)
        report_archive(doctor, &toolkit);
    else if (!archive && release_compare(&toolkit.of_home, &toolkit.compiler, 2) != 0)
        report_home(doctor, &toolkit);
}
