#include "doctor/facts/compilers.h"

#include "doctor/facts/strings.h"
#include "doctor/facts/toolkit.h"
#include "places/prefix.h"
#include "policy/request.h"

static const struct compile_file
    libdevice = {"libdevice.10.bc",  "nvvm/libdevice/libdevice.10.bc lib/libdevice.10.bc",
                 "nvidia-cuda-nvcc", "nvidia-nvvm",
                 "cuda-nvvm-tools",  false},
    ptxas = {"ptxas",           "bin/ptxas", "nvidia-cuda-nvcc", "nvidia-cuda-nvcc",
             "cuda-nvcc-tools", false},
    nvvm = {"libnvvm.so",       "nvvm/lib64/libnvvm.so* lib/libnvvm.so*",
            "nvidia-cuda-nvcc", "nvidia-nvvm",
            "cuda-nvvm-impl",   false},
    headers = {"cuda_fp16.h",         "include/cuda_fp16.h targets/*/include/cuda_fp16.h",
               "nvidia-cuda-runtime", "nvidia-cuda-runtime",
               "cuda-cudart-dev",     true};

/* One user of such files. */
struct compiler {
    struct facts *facts;
    const char *title;
    const struct install_env *env;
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
        listing_glob(&compiler->facts->machine->listings, root, file->patterns, &paths);
        if (paths.count)
            return (struct sought){paths.items[0], root};
    }
    return (struct sought){0};
}

/* The roots that it looks in by itself. XLA is led to any other by its flag. */
static struct list own_roots(const struct compiler *compiler, const struct compile_file *file)
{
    struct facts *facts = compiler->facts;
    struct arena *arena = facts->arena;
    const struct variables *variables = &facts->environment->variables;
    struct list roots = {0};
    LIST_EACH_OF (
        const char, flag,
        str_split(arena, compiler->is_xla ? facts_variable(facts, "XLA_FLAGS") : NULL, " "))
        list_add_unique(arena, &roots, str_after(flag, COMPILERS_XLA_FLAG));
    if (compiler->env->site)
        listing_glob(&facts->machine->listings, compiler->env->site->dir, "nvidia/*", &roots);
    list_add_unique(arena, &roots, compiler->env->prefix);
    if (!compiler->is_xla) {
        list_add_unique(arena, &roots, variables_dir(variables, VARIABLE_CUDA_HOME));
        list_add_unique(arena, &roots, variables_dir(variables, VARIABLE_CUDA_PATH));
    }
    const char *on_path =
        file == &ptxas ? program_find(arena, "ptxas", facts->environment->search) : NULL;
    list_add_unique(arena, &roots, on_path ? path_dir(arena, path_dir(arena, on_path)) : NULL);
    list_add_unique(arena, &roots, "/usr/local/cuda");
    return roots;
}

/* Unknown for libdevice and libnvvm, which are judged by the ptxas beside them. */
static struct release release_of(const struct compiler *compiler, struct sought sought,
                                 const struct compile_file *file)
{
    if (file == &headers)
        return toolkit_release(compiler->facts, sought.root);
    sought = seek(compiler, list_of(compiler->facts->arena, sought.root), &ptxas);
    return sought.path ? library_string(facts_library(compiler->facts, sought.path),
                                        "Cuda compilation tools, release ")
                       : (struct release){0};
}

static bool is_other_major(const struct compiler *compiler, const struct release *release)
{
    return compiler->cuda && release->count && release->part[0] != compiler->cuda;
}

static void add_need(const struct compiler *compiler, const struct compile_file *file,
                     enum compile_degree degree)
{
    struct facts *facts = compiler->facts;
    if (compiler->owner &&
        distribution_file(compiler->owner, str_printf(facts->arena, "*/%s*", file->name)))
        return;
    struct sought sought = seek(compiler, own_roots(compiler, file), file);
    struct compile_need need = {compiler->title,    compiler->env, compiler->is_xla,
                                compiler->cuda,     file,          degree,
                                .path = sought.path};
    if (need.path)
        need.release = release_of(compiler, sought, file);
    if (need.path && !is_other_major(compiler, &need.release))
        return;
    LIST_EACH (const char, toolkit, compiler->toolkits) {
        sought = seek(compiler, list_of(facts->arena, need.spare ? NULL : toolkit), file);
        struct release release =
            sought.path ? release_of(compiler, sought, file) : (struct release){0};
        if (sought.path && !is_other_major(compiler, &release)) {
            need.spare = sought.path;
            need.spare_toolkit = toolkit;
        }
    }
    list_add(facts->arena, &facts->compile_needs, ARENA_COPY(facts->arena, need));
}

static struct compiler compiler_for(struct facts *facts, struct resolver *resolver,
                                    struct object *object)
{
    struct request request = request_new(resolver, object, "libnvvm.so", false);
    struct place_query query = request_query(resolver, &request);
    struct list objects = resolver->process->objects;
    struct library *library = library_of(resolver->inventory, object);
    struct compiler compiler = {facts, library ? library->name.stem : path_base(object->path),
                                install_env_of(&facts->sites, object->path, resolver->process),
                                site_owner(&facts->sites, object->path),
                                .toolkits = prefix_toolkits(&query)};
    compiler.cuda = catalogue_only_major(
        library ? library_majors(library) : majors_of(resolver, objects, 0, objects.count).bits);
    if (!compiler.cuda)
        compiler.cuda = site_cuda_major(compiler.env->site);
    if (compiler.owner && !library)
        compiler.title = compiler.owner->name;
    return compiler;
}

/* clang knows of libdevice too, but opens no driver. */
static bool compiles_for_the_gpu(struct facts *facts, const struct object *object)
{
    struct list strings = strings_of(facts, object->path);
    return list_has_string(strings, libdevice.name) && list_has_string(strings, "libcuda.so.1");
}

void compilers_of_process(struct facts *facts, struct resolver *resolver, size_t first)
{
    struct list objects = resolver->process->objects;
    for (size_t i = first; i < objects.count; i++) {
        struct object *object = objects.items[i];
        const struct library *library = library_of(resolver->inventory, object);
        bool is_nvrtc = library && str_equal(library->name.stem, "libnvrtc");
        bool is_nvvm = library && str_equal(library->name.stem, "libnvvm");
        bool is_xla = !library && compiles_for_the_gpu(facts, object);
        if ((!is_nvrtc && !is_nvvm && !is_xla) ||
            !table_first_time(
                facts->arena, &facts->seen,
                str_printf(facts->arena, "compiler %s", path_real(facts->arena, object->path))))
            continue;
        struct compiler compiler = compiler_for(facts, resolver, object);
        compiler.is_xla = is_xla;
        /* Only a kernel that includes a header needs them, which only Python code is likely to
         * bring. */
        if (is_nvrtc && (compiler.env->site || compiler.env->prefix ||
                         facts_variable(facts, "CUDA_PATH") || facts_variable(facts, "CUDA_HOME")))
            add_need(&compiler, &headers, COMPILE_MAY_NEED);
        if (!is_nvrtc)
            add_need(&compiler, &libdevice, compiler.cuda ? COMPILE_NEEDS : COMPILE_MAY_NEED);
        if (is_xla)
            add_need(&compiler, &ptxas, compiler.cuda ? COMPILE_PREFERS : COMPILE_MAY_NEED);
    }
}

void compilers_of_distribution(struct facts *facts, const struct distribution *distribution)
{
    const char *binding = distribution_file(distribution, "*/nvvm.py");
    if (!binding)
        return;
    struct resolver *resolver = facts_any_program(facts);
    struct compiler compiler =
        compiler_for(facts, resolver,
                     process_add(resolver->process, machine_file(facts->machine, binding), NULL));
    /* Many use such a package on the CPU alone. */
    enum compile_degree degree =
        strstr(distribution->name, "cuda") ? COMPILE_NEEDS : COMPILE_MAY_NEED;
    add_need(&compiler, &nvvm, degree);
    add_need(&compiler, &libdevice, degree);
}
