/* The nvcc on PATH, CUDA_HOME and the libcudadevrt.a that nvcc links must be of one toolkit. */
#include "base/file.h"
#include "doctor/checks.h"
#include "doctor/evidence/archive.h"
#include "doctor/evidence/capture.h"
#include "doctor/fixes.h"
#include "loader/program.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    NVCC_SECONDS = 20,
    MAX_HEADER_SIZE = 8 * 1024 * 1024
};

struct toolkit {
    const char *nvcc, *home, *archive;
    struct release compiler, of_home, of_archive;
    struct list dirs;
};

static struct release release_after(const char *text, const char *mark)
{
    const char *at = text ? strstr(text, mark) : NULL;
    return at ? release_parse(at + strlen(mark), NULL) : (struct release){0};
}

static struct release nvcc_release(struct arena *arena, const char *nvcc)
{
    const char *words[] = {nvcc, "--version", NULL};
    return release_after(capture(arena, (char *const *)words, NULL, true, NVCC_SECONDS),
                         ", release ");
}

static struct release home_release(struct doctor *doctor, const char *home)
{
    struct arena *arena = doctor->arena;
    struct list headers = {0};
    resolver_glob(&doctor->resolver, home, "include/cuda.h targets/*/include/cuda.h", &headers);
    const char *header =
        headers.count ? file_read(arena, headers.items[0], MAX_HEADER_SIZE).bytes : NULL;
    int number = release_after(header, "#define CUDA_VERSION ").part[0];
    if (number)
        return release_parse(str_printf(arena, "%d.%d", number / 1000, number % 1000 / 10), NULL);
    struct release release = release_after(
        file_read(arena, path_join(arena, home, "version.txt"), MAX_HEADER_SIZE).bytes,
        "CUDA Version ");
    return release.count ? release : nvcc_release(arena, path_join(arena, home, "bin/nvcc"));
}

/* The -L of the device link step in `nvcc -dryrun`, which reads and writes no file. */
static struct list nvcc_dirs(struct arena *arena, const char *nvcc)
{
    const char *words[] = {nvcc, "-dryrun", "-rdc=true", "cudaresolve.cu", NULL};
    struct list lines =
        str_split(arena, capture(arena, (char *const *)words, NULL, true, NVCC_SECONDS), "\n");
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
    struct list modules = fix_cuda_modules(arena);
    struct list reversed = {0};
    if (modules.count)
        doctor_add_evidence(doctor, finding, "LOADEDMODULES has, in this order: %s",
                            str_join(arena, modules, ", ", SIZE_MAX));
    if (modules.count < 2 || str_glob_any("cuda* CUDA*", modules.items[modules.count - 1]))
        return false;
    for (size_t i = modules.count; i-- > 0;)
        list_add(arena, &reversed, modules.items[i]);
    doctor_add_fix(doctor, finding, "module unload %s", link_line_text(arena, reversed));
    doctor_add_fix(doctor, finding, "module load %s", link_line_text(arena, reversed));
    return true;
}

static void describe(struct doctor *doctor, struct finding *finding, const struct toolkit *toolkit)
{
    doctor_add_evidence(doctor, finding, "the nvcc on PATH is %s, and reports %s", toolkit->nvcc,
                        toolkit->compiler.text);
    if (toolkit->home)
        doctor_add_evidence(doctor, finding, "CUDA_HOME is %s, of release %s", toolkit->home,
                            toolkit->of_home.count ? toolkit->of_home.text : "unknown");
    if (toolkit->dirs.count)
        doctor_add_evidence(doctor, finding, "it links from %s",
                            str_join(doctor->arena, toolkit->dirs, ", ", SIZE_MAX));
}

static void report_archive(struct doctor *doctor, const struct toolkit *toolkit)
{
    const struct release *ours = &toolkit->compiler;
    const struct release *theirs = &toolkit->of_archive;
    bool newer = release_compare(theirs, ours, 2) > 0;
    struct finding *finding = doctor_find(
        doctor, "toolkit-mismatch", newer ? SEVERITY_ERROR : SEVERITY_WARNING,
        "nvcc is release %s, and %s is release %s", ours->text, toolkit->archive, theirs->text);
    if (newer)
        doctor_add_evidence(doctor, finding,
                            "the device link fails with \"newer than toolkit (%d%d vs %d%d)\"",
                            theirs->part[0], theirs->part[1], ours->part[0], ours->part[1]);
    describe(doctor, finding, toolkit);
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "LIBRARIES"};
    const char *dir = path_dir(doctor->arena, toolkit->archive);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && strstr(value, dir))
            doctor_add_fix(doctor, finding, "unset %s", variables[i]);
    }
    if (finding->fix || !add_module_fix(doctor, finding))
        doctor_add_advice(doctor, finding,
                          "Take %s off the link path, or use the nvcc of release %s.", dir,
                          theirs->text);
}

static void report_home(struct doctor *doctor, const struct toolkit *toolkit)
{
    struct arena *arena = doctor->arena;
    struct finding *finding = doctor_find(doctor, "toolkit-mismatch", SEVERITY_WARNING,
                                          "nvcc is release %s, and CUDA_HOME is release %s",
                                          toolkit->compiler.text, toolkit->of_home.text);
    describe(doctor, finding, toolkit);
    if (!add_module_fix(doctor, finding))
        doctor_add_fix(
            doctor, finding, "export CUDA_HOME=%s",
            doctor_quote(doctor,
                         path_dir(arena, path_dir(arena, path_real(arena, toolkit->nvcc)))));
}

void check_toolkit(struct doctor *doctor, struct list dirs, const char *archive)
{
    struct arena *arena = doctor->arena;
    struct toolkit toolkit = {.nvcc = program_find(arena, "nvcc", environ),
                              .home = resolver_dir_variable(&doctor->resolver, "CUDA_HOME")};
    if (!toolkit.nvcc)
        return;
    toolkit.compiler = nvcc_release(arena, toolkit.nvcc);
    if (toolkit.compiler.count < 2)
        return;
    if (toolkit.home)
        toolkit.of_home = home_release(doctor, toolkit.home);
    if (!archive) {
        list_extend(arena, &toolkit.dirs, dirs);
        list_extend(arena, &toolkit.dirs, nvcc_dirs(arena, toolkit.nvcc));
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
