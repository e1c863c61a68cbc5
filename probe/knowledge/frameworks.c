#include "knowledge/frameworks.h"

#include "formats/specifier.h"
#include "knowledge/wheels.h"

static const struct framework_row rows[] = {
    {"torch", "torch", "torch/version.py", "\ncuda", .for_gpu = "torch", .is_torch = true,
     .gpu_files = "torch/lib/libtorch_cuda.so torch/lib/libc10_cuda.so",
     .brings = "nvidia-cuda-* nvidia-cu[bfrs]* nvidia-cudnn* nvidia-nccl* nvidia-nv[jst][ihx]*"},
    {"torchvision torchaudio", "torchvision", .is_often_idle = true,
     .advice = "Install it again from where torch came from."},
    {"jaxlib", "jaxlib", .plugin = "jax-cuda%d-plugin", .for_gpu = "jax[cuda%d]"},
    {"tensorflow tensorflow-cpu tf-nightly", "*", "tensorflow/python/platform/build_info.py",
     "'cuda_version'", .for_gpu = "tensorflow[and-cuda]"},
    {"onnxruntime onnxruntime-gpu", "onnxruntime", .for_gpu = "onnxruntime-gpu",
     .is_often_idle = true},
    {"paddlepaddle paddlepaddle-gpu", "paddlepaddle",
     .advice = "Replace it with paddlepaddle-gpu, from PaddlePaddle's own index."},
    {"llama-cpp-python", "*",
     .advice = "Build it again: CMAKE_ARGS=-DGGML_CUDA=on pip install --force-reinstall --no-deps "
               "--no-cache-dir llama-cpp-python"},
    {"xgboost-cpu", "*", .for_gpu = "xgboost", .is_often_idle = true},
    {"faiss-cpu", "*", .for_gpu = "faiss-gpu", .is_often_idle = true},
    {"lightgbm", "*", .has_no_other_wheel = true, .is_often_idle = true,
     .advice = "PyPI has no wheel of it for CUDA. With nvcc at hand, build one: pip install "
               "--force-reinstall --no-deps --no-binary lightgbm -C cmake.define.USE_CUDA=ON "
               "lightgbm. conda-forge has one too: 'lightgbm=*=cuda*'"},
    {.names = "cupy cupy-cuda* vllm tensorrt*-bindings nvidia-dali-cuda* faiss-gpu* mxnet-cu*"},
};

/* The builds on PyPI for CUDA 11, 12 and 13. Those for 12 are the ones with cuDNN 9. */
static const struct {
    const char *names;
    const char *builds[WHEELS_LAST_MAJOR - WHEELS_FIRST_MAJOR + 1];
} builds[] = {
    {"torch", {"torch<2.1", "torch>=2.1,<2.11", "torch>=2.11"}},
    {"onnxruntime-gpu",
     {"onnxruntime-gpu<1.19", "onnxruntime-gpu>=1.19,<1.27", "onnxruntime-gpu>=1.28"}},
    {"ctranslate2", {"ctranslate2<4", "ctranslate2>=4.5"}},
    {"xgboost", {NULL, "xgboost<3.4", "xgboost>=3.4"}},
    {"bitsandbytes", {NULL, "bitsandbytes>=0.48", "bitsandbytes>=0.50"}},
    {"cupy-cuda*", {"cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x"}},
    {"nvidia-dali-cuda*", {"nvidia-dali-cuda110", "nvidia-dali-cuda120", "nvidia-dali-cuda130"}},
    {"faiss-gpu-cu*", {"faiss-gpu-cu11", "faiss-gpu-cu12"}},
};

const struct framework_row *frameworks_row(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (str_glob_any(rows[i].names, name))
            return &rows[i];
    return NULL;
}

const struct framework_row *frameworks_row_of_plugin(struct arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (int cuda = WHEELS_FIRST_MAJOR; rows[i].plugin && cuda <= WHEELS_LAST_MAJOR; cuda++)
            if (str_equal(name, frameworks_for_major(arena, rows[i].plugin, cuda)))
                return &rows[i];
    return NULL;
}

const char *frameworks_build_for(const char *name, int cuda)
{
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        if (str_glob(builds[i].names, name) && cuda >= WHEELS_FIRST_MAJOR &&
            cuda <= WHEELS_LAST_MAJOR)
            return builds[i].builds[cuda - WHEELS_FIRST_MAJOR];
    return NULL;
}

int frameworks_cuda_of(struct arena *arena, const char *name, const char *version)
{
    const char *label = version ? strchr(version, '+') : NULL;
    if (label)
        return str_glob("+cu[0-9][0-9][0-9]", label)
                   ? release_parse(label + strlen("+cu"), NULL).part[0] / 10
                   : 0;
    for (int cuda = WHEELS_FIRST_MAJOR; version && cuda <= WHEELS_LAST_MAJOR; cuda++) {
        const char *build = frameworks_build_for(name, cuda);
        if (build && str_after(build, name) &&
            specifier_holds(arena, str_after(build, name), version) == TRUTH_YES)
            return cuda;
    }
    return 0;
}

const struct exact_build *frameworks_exact_build(struct arena *arena, const char *name,
                                                 const char *version)
{
    static const struct exact_build build = {"bitsandbytes", ">=0.40.2,<0.50",
                                             "libbitsandbytes_cuda", "BNB_CUDA_VERSION"};
    return str_equal(name, build.name) &&
                   specifier_holds(arena, build.versions, version) == TRUTH_YES
               ? &build
               : NULL;
}

const char *frameworks_for_major(struct arena *arena, const char *pattern, int cuda)
{
    const char *mark = strstr(pattern, "%d");
    return mark ? str_printf(arena, "%.*s%d%s", (int)(mark - pattern), pattern, cuda,
                             mark + strlen("%d"))
                : pattern;
}
