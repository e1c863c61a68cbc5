#include "knowledge/frameworks.h"

#include "formats/specifier.h"
#include "knowledge/wheels.h"

static const struct framework_row rows[] = {
    {"torch", "torch", "torch/version.py", "\ncuda", .for_gpu = "torch",
     .gpu_files = "torch/lib/libtorch_cuda.so torch/lib/libc10_cuda.so",
     .brings = "nvidia-cuda-* nvidia-cu[bfrs]* nvidia-cudnn* nvidia-nccl* nvidia-nv[jst][ihx]*",
     .companions = "torchvision torchaudio", .first_for = {"2.1", "2.11"}},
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
    {"xgboost-cpu faiss-cpu", "*", .advice = "Replace it with its project's build for GPUs.",
     .is_often_idle = true},
    {.names = "cupy cupy-cuda* vllm tensorrt*-bindings nvidia-dali-cuda* faiss-gpu* mxnet-cu*"},
};

const struct framework_row *frameworks_row(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (str_glob_any(rows[i].names, name))
            return &rows[i];
    return NULL;
}

int frameworks_cuda_on_pypi(struct arena *arena, const struct framework_row *row,
                            const char *version)
{
    int cuda = row->first_for[0] ? WHEELS_FIRST_MAJOR : 0;
    for (size_t i = 0; row->first_for[0] && i < COUNT_OF(row->first_for); i++)
        cuda += specifier_holds(arena, str_printf(arena, ">=%s", row->first_for[i]), version) ==
                TRUTH_YES;
    return cuda;
}

const char *frameworks_ceiling(struct arena *arena, const char *companion, const char *version)
{
    struct release torch = release_parse(version, NULL);
    bool is_vision = str_equal(companion, "torchvision");
    return torch.part[0] != 2 ? ""
                              : str_printf(arena, ",<%d.%d", is_vision ? 0 : 2,
                                           torch.part[1] + 1 + (is_vision ? 15 : 0));
}

const char *frameworks_for_major(struct arena *arena, const char *pattern, int cuda)
{
    const char *mark = strstr(pattern, "%d");
    return mark ? str_printf(arena, "%.*s%d%s", (int)(mark - pattern), pattern, cuda,
                             mark + strlen("%d"))
                : pattern;
}
