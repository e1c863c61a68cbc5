/* A whole tree: finds the programs, libraries and scripts in it, and has each examined. */
#include "base/file.h"
#include "base/sys.h"
#include "doctor/checks.h"
#include "doctor/evidence/optional.h"
#include "loader/ldscript.h"
#include "log/words.h"
#include "places/treescan.h"

#include <dirent.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define LIBRARY_NAMES "*.so *.so.[0-9]*"

struct survey {
    struct doctor *doctor;
    enum source source;
    const char *dir;
    struct list pending, files, dangling, sites;
    struct table seen;
    size_t entries, loadable;
    time_t shown;
    bool progress;
};

static void show_progress(struct survey *survey, const char *activity, size_t count)
{
    if (time(NULL) <= survey->shown || !isatty(STDERR_FILENO))
        return;
    survey->shown = time(NULL);
    survey->progress = true;
    fprintf(stderr, "\rcudaresolve: %s: %zu files\033[K", activity, count);
}

/* Programs seldom have a suffix, and that spares most files a stat. */
static bool may_be_a_program(const char *name)
{
    const char *dot = strrchr(name, '.');
    return !dot || !str_is_letter(dot[1]) || str_glob_any(".bin .exe .out", dot);
}

static bool take_entry(void *context, const char *name, unsigned type)
{
    struct survey *survey = context;
    struct arena *arena = survey->doctor->arena;
    bool library = str_glob_any(LIBRARY_NAMES, name);
    if (++survey->entries % 1024 == 0)
        show_progress(survey, "scanning", survey->entries);
    if (type == DT_REG && !library && !may_be_a_program(name))
        return true;
    const char *path = path_join(arena, survey->dir, name);
    struct stat status;
    if (sys_stat(path, &status) < 0) {
        list_add(arena, &survey->dangling, path);
    } else if (S_ISDIR(status.st_mode)) {
        /* Only in runfiles do links to directories belong to the tree; elsewhere they lead out. */
        if ((type != DT_LNK || survey->source == SOURCE_RUNFILES) && !str_equal(name, "stubs"))
            list_add(arena, &survey->pending, path);
    } else if (S_ISREG(status.st_mode) &&
               (library || ((status.st_mode & 0111) && may_be_a_program(name)))) {
        list_add(arena, &survey->files, path);
    }
    return survey->entries < TREESCAN_MAX_ENTRIES;
}

static bool is_new(struct survey *survey, dev_t device, ino_t inode)
{
    struct arena *arena = survey->doctor->arena;
    return table_first_time(arena, &survey->seen, str_printf(arena, "%lx:%lx", device, inode));
}

static void report_unreadable(struct doctor *doctor, const char *path, const char *cause)
{
    fix_advise(doctor_add_finding(doctor, FINDING_INPUT_UNREADABLE, SEVERITY_WARNING,
                                  "%s is not examined: %s", path, cause),
               "Make it readable, or install it again.");
}

static void walk(struct survey *survey, const char *root)
{
    struct doctor *doctor = survey->doctor;
    struct stat status;
    list_add(doctor->arena, &survey->pending, root);
    LIST_EACH (const char, dir, survey->pending) {
        if (survey->entries >= TREESCAN_MAX_ENTRIES) {
            doctor_cannot_read(doctor, root,
                               "it is over the limit of 5 million entries; name its parts instead");
            return;
        }
        if (sys_stat(dir, &status) < 0 || !is_new(survey, status.st_dev, status.st_ino))
            continue;
        survey->dir = dir;
        int error = file_each_entry(doctor->arena, dir, take_entry, survey);
        if (error && dir == root)
            doctor_cannot_read(doctor, dir, str_error(error));
        else if (error)
            report_unreadable(doctor, dir, str_error(error));
        if (dir == root || str_glob_any("site-packages dist-packages", path_base(dir)))
            list_add(doctor->arena, &survey->sites, site_at(&doctor->sites, dir));
    }
}

/* The program that is taken to open the tree's libraries; or NULL. */
static const char *host_of(struct doctor *doctor, const char *dir, enum source source)
{
    const char *host = source == SOURCE_RUNFILES
                           ? str_slice(doctor->arena, dir, strlen(dir) - strlen(".runfiles"))
                           : path_join(doctor->arena, dir, "bin/python");
    return machine_file(doctor->machine, host)->interpreter ? host : NULL;
}

enum pass {
    PASS_PROGRAMS,
    PASS_MODULES,
    PASS_LIBRARIES, /* late, so that a library is judged through its users where it has any */
    PASS_CUDA
};

static void examine(struct survey *survey, const char *host, const char *path, enum pass pass)
{
    struct doctor *doctor = survey->doctor;
    const struct elf_file *file = machine_file(doctor->machine, path);
    bool cuda = catalogue_knows(path);
    bool program = file->state == ELF_VALID && file->interpreter && !file->links.soname;
    if (pass != (program                             ? PASS_PROGRAMS
                 : cuda                              ? PASS_CUDA
                 : str_after(path_base(path), "lib") ? PASS_LIBRARIES
                                                     : PASS_MODULES) ||
        !is_new(survey, file->id.device, file->id.inode))
        return;
    survey->loadable += file->state == ELF_VALID;
    check_link_order_of_file(doctor, file);
    if (program) {
        simulate_program(doctor, path, survey->source);
    } else if (elf_is_library(file)) {
        /* A driver that merely lies in a tree, as a toolkit's compat one does, is not in use. */
        if (!(cuda && catalogue_is(&doctor_library(doctor, path)->name, ROW_DRIVER)) &&
            !table_get(&doctor->examined, path_real(doctor->arena, path)))
            simulate_library(doctor, host, path, survey->source);
    } else if (file->state == ELF_NOT_ELF && str_glob_any(LIBRARY_NAMES, path) &&
               ldscript_read(doctor->arena, path).inputs.count) {
        check_linker_script(doctor, path, NULL, SOURCE_DIRECTORY);
    } else if (file->state == ELF_ABSENT || file->state == ELF_DAMAGED || cuda) {
        if (!table_get(&doctor->causes, str_printf(doctor->arena, "copy %s",
                                                   path_with_real_dir(doctor->arena, path))))
            report_unreadable(doctor, path, words_elf_problem(file));
    }
}

void examine_directory(struct doctor *doctor, const char *dir)
{
    struct arena *arena = doctor->arena;
    char *root = str_copy(arena, path_absolute(arena, dir) ? path_absolute(arena, dir) : dir);
    for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
        root[--length] = '\0';
    struct survey survey = {.doctor = doctor,
                            .source =
                                str_ends(root, ".runfiles") ? SOURCE_RUNFILES : SOURCE_DIRECTORY,
                            .shown = time(NULL) + 1};
    const char *host = host_of(doctor, root, survey.source);
    walk(&survey, root);
    list_sort_strings(survey.files);
    LIST_EACH (const struct site, site, survey.sites)
        check_wheels(doctor, site);
    if (survey.source == SOURCE_DIRECTORY)
        survey.files = optional_leave_out(doctor, host, survey.files);
    if (survey.source == SOURCE_RUNFILES) {
        check_runfiles(doctor, root, survey.dangling);
        if (host)
            examine(&survey, NULL, host, PASS_PROGRAMS);
    }
    for (enum pass pass = PASS_PROGRAMS; pass <= PASS_CUDA; pass++) {
        for (size_t i = 0; i < survey.files.count; i++) {
            show_progress(&survey, "examining", i);
            examine(&survey, host, survey.files.items[i], pass);
        }
    }
    check_absences(doctor);
    check_conda_files(doctor, survey.dangling);
    bool has_wheels = false;
    LIST_EACH (const struct site, site, survey.sites) {
        check_requirements(doctor, site);
        check_compile_files_of_site(doctor, site);
        has_wheels |= site_cuda_major(site) != 0;
    }
    if (has_wheels) {
        check_driver_cached(doctor);
        doctor_skip(doctor, "what only Python code names, which 'cudaresolve why' sees");
    }
    doctor_cover(doctor, "%s (%zu programs and libraries)", root, survey.loadable);
    if (survey.progress)
        fputs("\r\033[K", stderr);
    LIST_EACH (const char, nested, survey.pending)
        if (survey.source == SOURCE_DIRECTORY && str_ends(nested, ".runfiles"))
            examine_directory(doctor, nested);
}
