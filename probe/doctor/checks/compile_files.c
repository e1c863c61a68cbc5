/* What compilers that run inside a program need besides libraries: libdevice, ptxas and headers. */
#include "doctor/evidence/strings.h"
#include "doctor/evidence/toolkit.h"
#include "doctor/remedies.h"
#include "places/prefix.h"
#include "policy/majors.h"

#define DATA_DIR_FLAG "--xla_gpu_cuda_data_dir="

static const struct compile_file {
    const char *name;
    const char *patterns;         /* below a toolkit, or a directory under a site's nvidia/ */
    const char *wheel, *wheel_13; /* less any -cuNN */
    const char *package;
} libdevice = {"libdevice.10.bc", "nvvm/libdevice/libdevice.10.bc lib/libdevice.10.bc",
               "nvidia-cuda-nvcc", "nvidia-nvvm", "cuda-nvvm-tools"},
  ptxas = {"ptxas", "bin/ptxas", "nvidia-cuda-nvcc", "nvidia-cuda-nvcc", "cuda-nvcc-tools"},
  nvvm = {"libnvvm.so", "nvvm/lib64/libnvvm.so* lib/libnvvm.so*", "nvidia-cuda-nvcc", "nvidia-nvvm",
          "cuda-nvvm-impl"},
  headers = {"cuda_fp16.h", "include/cuda_fp16.h targets/*/include/cuda_fp16.h",
             "nvidia-cuda-runtime", "nvidia-cuda-runtime", "cuda-cudart-dev"};

/* One user of such files. */
struct compiler {
    struct doctor *doctor;
    const char *title;
    const struct home *home;
    const struct distribution *owner; /* may be NULL */
    bool is_xla;
    int cuda;             /* 0 if it is unknown */
    struct list toolkits; /* all that are at hand */
};

struct sought {
    const char *path, *root; /* NULL if there is none */
};

static struct sought seek(const struct compiler *compiler, struct list roots,
                          const struct compile_file *file)
{
    LIST_EACH (const char, root, roots) {
        struct list paths = {0};
        listing_glob(&compiler->doctor->machine->listings, root, file->patterns, &paths);
        if (paths.count)
            return (struct sought){paths.items[0], root};
    }
    return (struct sought){0};
}

/* The roots that it looks in by itself. XLA is led to any other by its flag. */
static struct list own_roots(const struct compiler *compiler, const struct compile_file *file)
{
    struct doctor *doctor = compiler->doctor;
    struct arena *arena = doctor->arena;
    const struct variables *variables = &doctor->environment->variables;
    struct list roots = {0};
    LIST_EACH_OF (
        const char, flag,
        str_split(arena, compiler->is_xla ? doctor_variable(doctor, "XLA_FLAGS") : NULL, " "))
        list_add_unique(arena, &roots, str_after(flag, DATA_DIR_FLAG));
    if (compiler->home->site)
        listing_glob(&doctor->machine->listings, compiler->home->site->dir, "nvidia/*", &roots);
    list_add_unique(arena, &roots, compiler->home->prefix);
    if (!compiler->is_xla) {
        list_add_unique(arena, &roots, variables_dir(variables, VARIABLE_CUDA_HOME));
        list_add_unique(arena, &roots, variables_dir(variables, VARIABLE_CUDA_PATH));
    }
    const char *on_path =
        file == &ptxas ? program_find(arena, "ptxas", doctor->environment->search) : NULL;
    list_add_unique(arena, &roots, on_path ? path_dir(arena, path_dir(arena, on_path)) : NULL);
    list_add_unique(arena, &roots, "/usr/local/cuda");
    return roots;
}

static void install(const struct compiler *compiler, struct finding *finding,
                    const struct compile_file *file)
{
    struct arena *arena = finding->arena;
    const struct home *home = compiler->home;
    int cuda = compiler->cuda ? compiler->cuda : 12;
    const char *wheel =
        cuda >= 13 ? file->wheel_13 : str_printf(arena, "%s-cu%d", file->wheel, cuda);
    if (home->installer == INSTALLER_PIP || home->installer == INSTALLER_UV)
        remedy_install_wheel(finding, home, wheel, str_printf(arena, "==%d.*", cuda));
    else if (home->installer == INSTALLER_CONDA)
        remedy_install_conda(compiler->doctor, finding, home, file->package, cuda);
    else
        fix_advise(finding, "Install the CUDA %d toolkit, and set CUDA_HOME to it.", cuda);
    finding->library = file->name;
    if (finding->severity == SEVERITY_NOTE)
        finding_add_evidence(finding, "it is in %s",
                             home->installer == INSTALLER_CONDA ? file->package : wheel);
    doctor_set_cause(compiler->doctor, finding,
                     check_lookup_cause(arena, home, file == &headers ? file->name : wheel));
}

/* Unknown for libdevice and libnvvm, which are judged by the ptxas beside them. */
static struct release release_of(const struct compiler *compiler, struct sought sought,
                                 const struct compile_file *file)
{
    if (file == &headers)
        return toolkit_release(compiler->doctor, sought.root);
    sought = seek(compiler, list_of(compiler->doctor->arena, sought.root), &ptxas);
    return sought.path ? library_string(doctor_library(compiler->doctor, sought.path),
                                        "Cuda compilation tools, release ")
                       : (struct release){0};
}

static bool is_other_major(const struct compiler *compiler, const struct release *release)
{
    return compiler->cuda && release->count && release->part[0] != compiler->cuda;
}

/* Points to a copy of the right major that is on the machine; false if there is none. */
static bool lead_to_toolkit(const struct compiler *compiler, struct finding *finding,
                            const struct compile_file *file)
{
    struct arena *arena = finding->arena;
    LIST_EACH (const char, toolkit, compiler->toolkits) {
        struct sought sought = seek(compiler, list_of(arena, toolkit), file);
        struct release release =
            sought.path ? release_of(compiler, sought, file) : (struct release){0};
        if (!sought.path || is_other_major(compiler, &release))
            continue;
        const char *flags = doctor_variable(compiler->doctor, "XLA_FLAGS");
        const char *value = compiler->is_xla
                                ? str_printf(arena, "%s%s" DATA_DIR_FLAG "%s", flags ? flags : "",
                                             flags ? " " : "", toolkit)
                                : toolkit;
        bool by_path = !compiler->is_xla && doctor_variable(compiler->doctor, "CUDA_PATH");
        finding_add_evidence(finding, "there is one at %s", sought.path);
        fix_replace(finding, compiler->is_xla ? "XLA_FLAGS" : "CUDA_HOME",
                    compiler->is_xla ? NULL : doctor_variable(compiler->doctor, "CUDA_HOME"),
                    value);
        if (by_path || file == &headers)
            fix_replace(finding, "CUDA_PATH", doctor_variable(compiler->doctor, "CUDA_PATH"),
                        value);
        finding->library = file->name;
        doctor_set_cause(compiler->doctor, finding, str_printf(arena, "toolkit %s", toolkit));
        return true;
    }
    return false;
}

/* `severity` is for a file that is missing. */
static void check_file(const struct compiler *compiler, const struct compile_file *file,
                       enum severity severity)
{
    struct doctor *doctor = compiler->doctor;
    if (compiler->owner &&
        distribution_file(compiler->owner, str_printf(doctor->arena, "*/%s*", file->name)))
        return;
    struct sought sought = seek(compiler, own_roots(compiler, file), file);
    struct release release = sought.path ? release_of(compiler, sought, file) : (struct release){0};
    struct finding *finding;
    if (!sought.path)
        finding =
            doctor_add_finding(doctor, FINDING_COMPILE_FILE_MISSING, severity,
                               "%s %s %s to compile kernels, and does not find it", compiler->title,
                               severity == SEVERITY_NOTE ? "may need" : "needs", file->name);
    else if (is_other_major(compiler, &release))
        finding = doctor_add_finding(doctor, FINDING_COMPILE_FILE_MISMATCH, SEVERITY_WARNING,
                                     "%s is of CUDA %d, and finds %s, of CUDA %s", compiler->title,
                                     compiler->cuda, sought.path, release.text);
    else
        return;
    if (!lead_to_toolkit(compiler, finding, file))
        install(compiler, finding, file);
}

static struct compiler compiler_for(struct doctor *doctor, struct resolver *resolver,
                                    struct object *object)
{
    struct request request = request_new(resolver, object, "libnvvm.so", false);
    struct place_query query = request_query(resolver, &request);
    struct list objects = resolver->process->objects;
    struct library *library = library_of(resolver->inventory, object);
    struct compiler compiler = {doctor, library ? library->name.stem : path_base(object->path),
                                home_of(&doctor->sites, object->path, resolver->process),
                                site_owner(&doctor->sites, object->path),
                                .toolkits = prefix_toolkits(&query)};
    compiler.cuda = catalogue_only_major(
        library ? library_majors(library) : majors_of(resolver, objects, 0, objects.count).bits);
    if (!compiler.cuda)
        compiler.cuda = site_cuda_major(compiler.home->site);
    if (compiler.owner && !library)
        compiler.title = compiler.owner->name;
    return compiler;
}

/* clang knows of libdevice too, but opens no driver. */
static bool compiles_for_the_gpu(struct doctor *doctor, const struct object *object)
{
    struct list strings = strings_of(doctor, object->path);
    return list_has_string(strings, libdevice.name) && list_has_string(strings, "libcuda.so.1");
}

void check_compile_files(struct doctor *doctor, struct resolver *resolver, size_t first)
{
    struct list objects = resolver->process->objects;
    for (size_t i = first; i < objects.count; i++) {
        struct object *object = objects.items[i];
        const struct library *library = library_of(resolver->inventory, object);
        bool is_nvrtc = library && str_equal(library->name.stem, "libnvrtc");
        bool is_nvvm = library && str_equal(library->name.stem, "libnvvm");
        bool is_xla = !library && compiles_for_the_gpu(doctor, object);
        if ((!is_nvrtc && !is_nvvm && !is_xla) ||
            !table_first_time(
                doctor->arena, &doctor->reported,
                str_printf(doctor->arena, "compiler %s", path_real(doctor->arena, object->path))))
            continue;
        struct compiler compiler = compiler_for(doctor, resolver, object);
        compiler.is_xla = is_xla;
        /* Only a kernel that includes a header needs them, which only Python code is likely to
         * bring. */
        if (is_nvrtc &&
            (compiler.home->site || compiler.home->prefix || doctor_variable(doctor, "CUDA_PATH") ||
             doctor_variable(doctor, "CUDA_HOME")))
            check_file(&compiler, &headers, SEVERITY_NOTE);
        if (!is_nvrtc)
            check_file(&compiler, &libdevice, compiler.cuda ? SEVERITY_ERROR : SEVERITY_NOTE);
        if (is_xla)
            check_file(&compiler, &ptxas, compiler.cuda ? SEVERITY_WARNING : SEVERITY_NOTE);
    }
}

void check_compile_files_of_site(struct doctor *doctor, const struct site *site)
{
    LIST_EACH (const struct distribution, distribution, site->distributions) {
        const char *binding = distribution_file(distribution, "*/nvvm.py");
        if (!binding)
            continue;
        struct resolver *resolver = doctor_any_program(doctor);
        struct compiler compiler = compiler_for(
            doctor, resolver,
            process_add(resolver->process, machine_file(doctor->machine, binding), NULL));
        /* Many use such a package on the CPU alone. */
        enum severity severity =
            strstr(distribution->name, "cuda") ? SEVERITY_ERROR : SEVERITY_NOTE;
        check_file(&compiler, &nvvm, severity);
        check_file(&compiler, &libdevice, severity);
    }
}
