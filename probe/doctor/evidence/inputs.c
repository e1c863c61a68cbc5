/* The files that the user names: tells what each is, and has it examined as that. */
#include "base/path.h"
#include "doctor/checks.h"
#include "doctor/evidence/archive.h"
#include "loader/ldscript.h"
#include "loader/program.h"
#include "log/words.h"

static bool is_program(const struct elf_file *file)
{
    return file->state == ELF_VALID && file->header.e_type != ET_REL &&
           file->header.e_type != ET_CORE &&
           (!elf_is_library(file) || (file->interpreter && !file->links.soname));
}

static void examine_program(struct doctor *doctor, const char *path, const struct elf_file *file)
{
    check_link_order_of_file(doctor, file);
    simulate_program(doctor, path, SOURCE_NAMED);
    check_preload_into(doctor, file);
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
    else if (!archive.is_archive && file->state == ELF_NOT_ELF)
        doctor_cannot_read(doctor, file->path,
                           file->id.size ? "it is no ELF file, archive, script or linker script"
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
        if (!needs_driver(file))
            check_driver_symbols(doctor, path, NULL);
    } else if (file->state == ELF_FOREIGN && !strstr(path_base(path), ".so")) {
        check_preload_into(doctor, file);
    } else if (file->state == ELF_NOT_ELF && ldscript_read(doctor->arena, path).inputs.count) {
        check_linker_script(doctor, path, NULL, SOURCE_NAMED);
    } else if (file->state == ELF_NOT_ELF || file->state == ELF_VALID) {
        examine_unlinked(doctor, file);
    } else {
        doctor_cannot_read(doctor, file->path, words_elf_problem(file));
    }
}

void examine_inputs(struct doctor *doctor, struct list paths)
{
    const char *host = NULL;
    LIST_EACH (const char, path, paths)
        if (!host &&
            is_program(program_resolve(doctor->machine, path, doctor->environment->search).file))
            host = path;
    LIST_EACH (const char, path, paths) {
        if (path_is_dir(path))
            examine_directory(doctor, path);
        else
            examine_file(doctor, path, host);
    }
}
