/* What a CMake project has fixed by itself: in its cache, or with -D. */
#include "base/file.h"
#include "doctor/toolchain/toolchain.h"

enum {
    MAX_CACHE_SIZE = 16 << 20
};

const char *cmake_defined(struct arena *arena, const char *options, const char *name)
{
    const char *value = NULL;
    LIST_EACH_OF (const char, word, str_split(arena, options, " '\""))
        if (str_glob(str_printf(arena, "-D%s[:=]?*", name), word) && strchr(word, '='))
            value = strchr(word, '=') + 1;
    return value;
}

/* The value of an entry in CMake's cache, with all that follows it; or "". */
static const char *cached(struct arena *arena, const char *cache, const char *name)
{
    const char *entry = strstr(cache, str_printf(arena, "\n%s:", name));
    return entry && strchr(entry, '=') ? strchr(entry, '=') + 1 : "";
}

static void take_cache(struct facts *facts, struct job *job, struct list dirs)
{
    struct arena *arena = facts->arena;
    LIST_EACH (const char, dir, dirs) {
        const char *cache =
            file_read(arena, path_join(arena, dir, "CMakeCache.txt"), MAX_CACHE_SIZE).bytes;
        if (!cache || job->caches_nvcc)
            continue;
        job->cmake_dir = dir;
        job->caches_nvcc = str_after(cached(arena, cache, "CMAKE_CUDA_COMPILER"), "/");
        job->caches_toolkit = str_after(cached(arena, cache, "CUDA_TOOLKIT_ROOT_DIR"), "/");
        job->caches_no_architecture =
            str_after(cached(arena, cache, "CMAKE_CUDA_ARCHITECTURES"), "\n");
    }
}

/* CMake passes these on only once it has found a compiler that works, and no variable of its own
 * wins over them. Returns the place of the nvcc that they name; or NULL. */
static const char *take_definitions(struct facts *facts, struct job *job)
{
    struct arena *arena = facts->arena;
    const char *typed = facts->command->typed;
    const char *inherited = str_equal(path_base(facts->command->program), "cmake")
                                ? NULL
                                : facts_variable(facts, "CMAKE_ARGS");
    const char *listed = cmake_defined(arena, typed, "CMAKE_CUDA_ARCHITECTURES");
    const char *nvcc = cmake_defined(arena, typed, "CMAKE_CUDA_COMPILER");
    listed = listed ? listed : cmake_defined(arena, inherited, "CMAKE_CUDA_ARCHITECTURES");
    job->defines_architectures = listed;
    job->architectures = choice_architectures_in(arena, listed);
    if (nvcc)
        return str_glob("/*/nvcc", nvcc) ? nvcc : NULL;
    nvcc = cmake_defined(arena, inherited, "CMAKE_CUDA_COMPILER");
    return nvcc && *nvcc == '/' ? "CMAKE_ARGS" : NULL;
}

const char *cmake_describe(struct facts *facts, struct job *job, struct list dirs)
{
    const char *output = facts->command->output;
    job->is_of_a_package = str_glob_any("*pip* *python* *uv?*", facts->command->typed) &&
                           !str_equal(path_base(facts->command->program), "cmake");
    take_cache(facts, job, dirs);
    /* FindCUDAToolkit takes no toolkit without libcudart.so. */
    if (output && (strstr(output, "CUDAToolkit") || strstr(output, "CUDA Toolkit")))
        list_add(facts->arena, &job->libraries, "cudart");
    return take_definitions(facts, job);
}
