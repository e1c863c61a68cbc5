/* Asking the nvcc on PATH for its release and its link path. */
#include "doctor/facts/archive.h"
#include "doctor/facts/toolkit.h"
#include "doctor/input/input.h"
#include "launch/capture.h"

enum {
    NVCC_SECONDS = 20
};

static const char *run_nvcc(struct facts *facts, const char *const *words)
{
    return capture(facts->arena, (char *const *)words, facts->environment->entries, true,
                   NVCC_SECONDS);
}

static struct release nvcc_release(struct facts *facts, const char *nvcc)
{
    const char *words[] = {nvcc, "--version", NULL};
    return toolkit_release_after(run_nvcc(facts, words), ", release ");
}

static struct release home_release(struct facts *facts, const char *home)
{
    struct release release = toolkit_release(facts, home);
    return release.count ? release : nvcc_release(facts, path_join(facts->arena, home, "bin/nvcc"));
}

/* The -L of the device link step in `nvcc -dryrun`, which reads and writes no file. */
static struct list nvcc_dirs(struct facts *facts, struct list lines)
{
    struct arena *arena = facts->arena;

    struct list dirs = {0};
    LIST_EACH (const char, line, lines) {
        if (str_glob("#$ *nvlink *", line))
            return link_line_parse(arena, line).dirs;
        if (str_after(line, "#$ LIBRARIES="))
            dirs = link_line_parse(arena, strchr(line, '=') + 1).dirs;
    }
    return dirs;
}

void input_nvcc(struct facts *facts, struct list dirs, const char *archive)
{
    struct arena *arena = facts->arena;
    struct toolkit toolkit = {
        .nvcc = program_find(arena, "nvcc", facts->environment->search),
        .home = variables_dir(&facts->environment->variables, VARIABLE_CUDA_HOME)};
    if (!toolkit.nvcc)
        return;
    toolkit.compiler = nvcc_release(facts, toolkit.nvcc);
    if (toolkit.compiler.count < 2)
        return;
    if (toolkit.home)
        toolkit.of_home = home_release(facts, toolkit.home);
    const char *words[] = {toolkit.nvcc, "-dryrun", "-rdc=true", "cudaresolve.cu", NULL};
    struct list lines = str_split(arena, run_nvcc(facts, words), "\n");
    if (!archive) {
        list_extend(arena, &toolkit.dirs, dirs);
        list_extend(arena, &toolkit.dirs, nvcc_dirs(facts, lines));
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
    list_add(arena, &facts->toolkits, ARENA_COPY(arena, toolkit));
}
