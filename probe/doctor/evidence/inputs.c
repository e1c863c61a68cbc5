/* The files that the user names: tells what each is, and has it examined as that. */
#include "base/path.h"
#include "doctor/checks.h"
#include "doctor/evidence/archive.h"
#include "loader/ldscript.h"
#include "loader/program.h"
#include "log/words.h"
#include "places/python.h"

static bool is_program(const struct elf_file *file)
{
    return file->state == ELF_VALID && file->header.e_type != ET_REL &&
           file->header.e_type != ET_CORE &&
           (!elf_is_library(file) || (file->interpreter && !file->links.soname));
}

/* An interpreter stands for the packages that it can import. */
static void examine_packages(struct doctor *doctor, const char *command)
{
    struct resolver *resolver = &launch_new(doctor->launcher, command, NULL)->resolver;
    struct request request = request_new(resolver, resolver->process->program, "", false);
    struct place_query query = request_query(resolver, &request);
    const char *prefix = home_of(&doctor->sites, "", resolver->process)->prefix;
    struct list roots = {0};
    if (prefix)
        examine_directory(doctor, prefix);
    python_roots(&query, &roots);
    LIST_EACH (const struct root, root, roots) {
        const char *site = path_real(doctor->arena, root->items.items[0]);
        if (site && path_is_dir(site) && !(prefix && path_is_under(site, prefix)))
            examine_directory(doctor, site);
    }
}

static void examine_program(struct doctor *doctor, const char *path, const struct elf_file *file)
{
    check_link_order_of_file(doctor, file);
    simulate_program(doctor, path, SOURCE_NAMED);
    check_preload_into(doctor, file);
    bool is_python = str_after(path_base(path_real(doctor->arena, file->path)), "python");
    if (is_python)
        examine_packages(doctor, path);
    else if (!str_equal(path, file->path))
        doctor_skip(doctor, "what the script %s starts; 'cudaresolve why' follows that", path);
    if (is_python || str_equal(path, file->path))
        doctor_cover(doctor, "%s", path);
    const char *runfiles = str_printf(doctor->arena, "%s.runfiles", path);
    if (path_is_dir(runfiles))
        examine_directory(doctor, runfiles);
}

static bool needs_driver(const struct elf_file *file)
{
    LIST_EACH (const char, name, file->links.needed)
        if (str_equal(catalogue_name(name).stem, "libcuda"))
            return true;
    return false;
}

static void examine_unlinked(struct doctor *doctor, const struct elf_file *file)
{
    struct archive archive = archive_read(doctor->arena, file->path);
    if (archive.problem)
        doctor_cannot_read(doctor, file->path, archive.problem);
    else if (archive.is_archive || file->state != ELF_NOT_ELF)
        doctor_cover(doctor, "the driver functions that %s calls", file->path);
    else if (!examine_link_file(doctor, file->path))
        doctor_cannot_read(
            doctor, file->path,
            file->id.size
                ? "it is no ELF file, archive, script or linker script, and has no link command"
                : words_elf_problem(file));
    check_driver_symbols(doctor, file->path, NULL);
    if (str_after(path_base(file->path), "libcudadevrt") &&
        archive_cuda_release(doctor->arena, file->path).count)
        check_toolkit(doctor, (struct list){0}, file->path);
}

static void examine_file(struct doctor *doctor, const char *path, const char *host)
{
    const struct elf_file *file =
        program_resolve(doctor->machine, path, doctor->environment->search).file;
    if (is_program(file)) {
        examine_program(doctor, path, file);
    } else if (elf_is_library(file)) {
        check_link_order_of_file(doctor, file);
        simulate_library(doctor, host, path, SOURCE_NAMED);
        doctor_cover(doctor, "%s", path);
        if (!needs_driver(file))
            check_driver_symbols(doctor, path, NULL);
    } else if (file->state == ELF_FOREIGN && !strstr(path_base(path), ".so")) {
        check_preload_into(doctor, file);
    } else if (file->state == ELF_NOT_ELF && ldscript_read(doctor->arena, path).inputs.count) {
        check_linker_script(doctor, path, NULL, SOURCE_NAMED);
        doctor_cover(doctor, "%s", path);
    } else if (file->state == ELF_NOT_ELF || file->state == ELF_VALID) {
        examine_unlinked(doctor, file);
    } else {
        doctor_cannot_read(doctor, file->path, words_elf_problem(file));
    }
}

/* A word that is no file here is looked up as the shell would. */
static const char *located(struct doctor *doctor, const char *word)
{
    const char *path = strchr(word, '/') || path_exists(word)
                           ? NULL
                           : program_find(doctor->arena, word, doctor->environment->search);
    return path ? path : word;
}

/* ... or as the loader would. Returns false if it is no library's name. */
static bool examine_name(struct doctor *doctor, const char *host, const char *name)
{
    if (strchr(name, '/') || path_exists(name) || !str_glob_any("*.so *.so.[0-9]*", name))
        return false;
    struct process *process = doctor_any_program(doctor)->process;
    struct found found = search_find(process, process->program, name);
    if (!catalogue_knows(name) && found.file) {
        examine_file(doctor, found.file->path, host);
    } else if (catalogue_knows(name)) {
        simulate_names(doctor, list_of(doctor->arena, name));
        doctor_cover(doctor, "%s, as the loader looks it up", name);
    }
    return catalogue_knows(name) || found.file;
}

void examine_inputs(struct doctor *doctor, struct list words)
{
    const char *host = NULL;
    struct list paths = {0};
    LIST_EACH (const char, word, words) {
        const char *path = located(doctor, word);
        if (path_exists(path) && !path_absolute(doctor->arena, path)) {
            doctor_cannot_read(doctor, path, "the working directory has been deleted");
            continue;
        }
        list_add(doctor->arena, &paths, path);
        if (!host &&
            is_program(program_resolve(doctor->machine, path, doctor->environment->search).file))
            host = path;
    }
    LIST_EACH (const char, path, paths) {
        if (path_is_dir(path))
            examine_directory(doctor, path);
        else if (!examine_name(doctor, host, path))
            examine_file(doctor, path, host);
    }
    check_absences(doctor);
}
