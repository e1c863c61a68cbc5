#include "knowledge/runtime.h"

#include "base/str.h"

/* Inductor and vLLM keep Triton's cache inside their own, so they come before it. */
static const struct cache_row caches[] = {
    {"VLLM_CACHE_ROOT", .paths = "*/.cache/vllm*"},
    {"TORCHINDUCTOR_CACHE_DIR", .paths = "*/torchinductor_*", .writer = "_inductor/codecache.py"},
    {"TRITON_CACHE_DIR", "*/.triton* */cuda_utils.*so */__triton_launcher.*so",
     .in_home = ".triton", .writer = "triton/runtime/cache.py", .entries = "*/*.* cache/*/*.*"},
    {"TORCH_EXTENSIONS_DIR", .paths = "*/torch_extensions*"},
    {"CUPY_CACHE_DIR", "*/.cupy*", .in_home = ".cupy", .writer = "cupy/cuda/compiler.py"},
    {"FLASHINFER_WORKSPACE_BASE", .paths = "*/.cache/flashinfer*"},
};

static const struct switch_row switches[] = {
    {VARIABLE_JAX_PLATFORMS, "cpu cpu,*", "JAX", "*/jaxlib/*"},
    {VARIABLE_JAX_PLATFORM_NAME, "cpu", "JAX", "*/jaxlib/*"},
    {VARIABLE_NUMBA_DISABLE_CUDA, "[1-9]*", "Numba", "*/numba/*"},
    {VARIABLE_ACCELERATE_USE_CPU, "1 [tT]rue TRUE [yY]es on", "Accelerate", "*/torch/*"},
};

const struct cache_row *runtime_cache(size_t index)
{
    return index < COUNT_OF(caches) ? &caches[index] : NULL;
}

const struct switch_row *runtime_switch(size_t index)
{
    return index < COUNT_OF(switches) ? &switches[index] : NULL;
}

const char *runtime_cache_variable(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        if (str_glob_any(caches[i].paths, path))
            return caches[i].variable;
    return NULL;
}

const char *runtime_marks_of(const char *variable)
{
    static const char *const rows[][2] = {
        {"*XLA_FLAGS XLA_*CLIENT_*", "XLA|/jax"},
        {"PYTORCH_*_CONF", "/torch/|c10::"},
        {"TORCH_LOGS TORCH_NCCL_* TORCH_CPP_* TORCH_DISTRIBUTED_*", "/torch/"},
        {"TORCHINDUCTOR_*", "/_inductor/"},
        {"TRITON_*", "/triton/"},
        {"CUPY_*", "cupy/"},
        {"NUMBA_*", "/numba"},
        {"NCCL_*", "NCCL version"},
        {"VLLM_*", "/vllm/envs.py"},
        {"CC CXX", "/triton/|/_inductor/|cpp_extension.py"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (str_glob_any(rows[i][0], variable))
            return rows[i][1];
    return NULL;
}
