#include "cuda/catalogue.h"

#include "base/path.h"

#define CUDA NUMBERING_CUDA
#define OWN NUMBERING_OWN

enum {
    MIN_HASH_DIGITS = 8
};

/* The first match wins. */
// clang-format off
static const struct catalogue_row rows[] = {
    /* The toolkit. */
    {"libnvrtc-builtins*", "nvidia-cuda-nvrtc", 0, CUDA, ROW_BUILTINS, "", ""},
    {"libnvrtc", "nvidia-cuda-nvrtc", 0, CUDA, ROW_NVRTC, "nvrtc[A-Z]*", "libnvrtc-builtins ?libcuda"},
    {"libnvrtc.alt", "nvidia-cuda-nvrtc", 0, CUDA, ROW_NVRTC, "nvrtc[A-Z]*", "libnvrtc-builtins.alt ?libcuda"},
    {"libcudart", "nvidia-cuda-runtime", 0, CUDA, 0, "cuda[A-Z]*", "libcuda"},
    {"libnvJitLink", "nvidia-nvjitlink", 0, CUDA, ROW_JITLINK, "__nvJitLink* nvJitLink*", ""},
    {"libnvfatbin", "nvidia-nvfatbin", 0, CUDA, 0, "nvFatbin*", ""},
    {"libnvvm", "nvidia-nvvm", 0, OWN, 0, "nvvm[A-Z]*", ""},
    {"libcublas", "nvidia-cublas", FAMILY_CUBLAS, CUDA, ROW_LEAD, "cublas[A-KM-Z]*", ""},
    {"libcublasLt", "nvidia-cublas", FAMILY_CUBLAS, CUDA, 0, "cublasLt*", "?libnvrtc"},
    {"libnvblas", "nvidia-cublas", 0, CUDA, 0, "", ""},
    {"libcufft", "nvidia-cufft", 0, NUMBERING_CUFFT, 0, "cufft[A-Z]*", "?libnvrtc ?libnvJitLink"},
    {"libcufftw", "nvidia-cufft", 0, NUMBERING_CUFFT, 0, "", ""},
    {"libcurand", "nvidia-curand", 0, OWN, 0, "curand[A-Z]*", ""},
    {"libcusparse", "nvidia-cusparse", 0, NUMBERING_CUSPARSE, 0, "cusparse[A-KM-Z]*", ""},
    {"libcusolver", "nvidia-cusolver", 0, NUMBERING_CUSOLVER, 0, "cusolver[DSR]*", ""},
    {"libcusolverMg", "nvidia-cusolver", 0, NUMBERING_CUSOLVER, 0, "cusolverMg*", ""},
    {"libnpp[cis]*", "nvidia-npp", 0, CUDA, 0, "", ""},
    {"libnvjpeg", "nvidia-nvjpeg", 0, CUDA, 0, "nvjpeg[A-Z]*", ""},
    {"libcufile", "nvidia-cufile", 0, OWN, 0, "cuFile[A-Z]*", ""},
    {"libcufile_rdma", "nvidia-cufile", 0, OWN, 0, "", ""},
    {"libcupti", "nvidia-cuda-cupti", 0, CUDA, 0, "cupti[A-Z]*", ""},
    {"libnvperf_*", "nvidia-cuda-cupti", 0, OWN, 0, "", ""},
    {"libcuinj64", "", 0, CUDA, 0, "", ""},
    {"libnvToolsExt", "nvidia-nvtx", 0, OWN, 0, "", ""},
    {"libnvtx3interop", "nvidia-nvtx", 0, OWN, 0, "", ""},

    /* cuDNN. In release 8 the parts end in _infer and _train. */
    {"libcudnn", "nvidia-cudnn", FAMILY_CUDNN, OWN, ROW_LEAD, "",
     "libcudnn_graph libcudnn_ops ?libcudnn_cnn ?libcudnn_adv ?libcudnn_*"},
    {"libcudnn_graph", "nvidia-cudnn", FAMILY_CUDNN, OWN, 0, "", "?libcudnn_* ?libcublasLt ?libnvrtc"},
    {"libcudnn_ops*", "nvidia-cudnn", FAMILY_CUDNN, OWN, 0, "", ""},
    {"libcudnn_cnn*", "nvidia-cudnn", FAMILY_CUDNN, OWN, 0, "", ""},
    {"libcudnn_adv*", "nvidia-cudnn", FAMILY_CUDNN, OWN, 0, "", ""},
    {"libcudnn_*", "nvidia-cudnn", FAMILY_CUDNN, OWN, ROW_OPTIONAL, "", ""},

    /* TensorRT. */
    {"libnvinfer", "tensorrt", FAMILY_TENSORRT, OWN, ROW_LEAD, "", "?libnvinfer_builder_resource*"},
    {"libnvinfer_plugin", "tensorrt", FAMILY_TENSORRT, OWN, 0, "", ""},
    {"libnvinfer_builder_*", "tensorrt", FAMILY_TENSORRT, OWN, 0, "", ""},
    {"libnvinfer_*", "tensorrt", 0, OWN, 0, "", ""},
    {"libnvonnxparser", "tensorrt", FAMILY_TENSORRT, OWN, 0, "", ""},
    {"libnvparsers", "tensorrt", FAMILY_TENSORRT, OWN, 0, "", ""},

    /* Libraries with releases of their own. NCCL's plugins are left out: they are not NVIDIA's. */
    {"libnccl", "nvidia-nccl", 0, OWN, 0, "nccl[A-Z]* pnccl[A-Z]*", ""},
    {"libcutensor*", "cutensor", 0, OWN, 0, "", ""},
    {"libcusparseLt", "nvidia-cusparselt", 0, OWN, 0, "cusparseLt*", ""},
    {"libcudss*", "nvidia-cudss", 0, OWN, 0, "", ""},
    {"libnvshmem*", "nvidia-nvshmem", 0, OWN, 0, "", ""},
    {"nvshmem_bootstrap_*", "nvidia-nvshmem", 0, OWN, 0, "", ""},
    {"nvshmem_transport_*", "nvidia-nvshmem", 0, OWN, 0, "", ""},

    /* The driver. */
    {"libcuda", "", FAMILY_DRIVER, OWN, ROW_DRIVER | ROW_KERNEL | ROW_LEAD, "cu[A-EG-Z]* cuF[lu]*",
     "?libnvidia-ptxjitcompiler"},
    {"libnvidia-ml", "", 0, OWN, ROW_DRIVER | ROW_KERNEL, "nvml[A-Z]*", ""},
    {"libnvidia-ptxjitcompiler", "", FAMILY_DRIVER, OWN, ROW_DRIVER, "", ""},
    {"libnvidia-nvvm*", "", FAMILY_DRIVER, OWN, ROW_DRIVER, "", ""},
    {"libnvidia-gpucomp", "", FAMILY_DRIVER, OWN, ROW_DRIVER, "", ""},
    {"libcudadebugger", "", FAMILY_DRIVER, OWN, ROW_DRIVER, "", ""},
    {"libnvcuvid", "", 0, OWN, ROW_DRIVER, "", ""},
    {"libnvidia-encode", "", 0, OWN, ROW_DRIVER, "", ""},
    {"libnvidia-opticalflow", "", 0, OWN, ROW_DRIVER, "", ""},
    {"libnvoptix", "", 0, OWN, ROW_DRIVER, "", ""},
};

static const struct {
    unsigned char numbering, major, first_cuda, last_cuda;
} numberings[] = {
    {NUMBERING_CUFFT, 10, 10, 11},    {NUMBERING_CUFFT, 11, 12, 12},    {NUMBERING_CUFFT, 12, 13, 31},
    {NUMBERING_CUSPARSE, 10, 10, 10}, {NUMBERING_CUSPARSE, 11, 11, 11}, {NUMBERING_CUSPARSE, 12, 12, 31},
    {NUMBERING_CUSOLVER, 10, 10, 11}, {NUMBERING_CUSOLVER, 11, 11, 12}, {NUMBERING_CUSOLVER, 12, 13, 31},
};
// clang-format on

/* The length of a "-1a2b3c4d" that auditwheel or the like put at `at`; otherwise 0. */
static size_t hash_length(const char *at)
{
    size_t length = 1;
    if (*at != '-')
        return 0;
    while (str_is_digit(at[length]) || (at[length] >= 'a' && at[length] <= 'f'))
        length++;
    return length > MIN_HASH_DIGITS && (at[length] == '.' || at[length] == '-') ? length : 0;
}

static bool split_name(const char *at, struct libname *name)
{
    for (size_t length = 0; *at && length + 1 < sizeof name->stem;) {
        const char *rest = str_after(at, ".so");
        if (rest && (!*rest || (*rest == '.' && str_is_digit(rest[1])))) {
            if (*rest)
                name->version = release_parse(rest + 1, &rest);
            return !*rest;
        }
        size_t hash = hash_length(at);
        name->hashed |= hash > 0;
        if (hash)
            at += hash;
        else
            name->stem[length++] = *at++;
    }
    return false;
}

/* Every row starts so, and most names do not. */
static bool is_possible(const char *base)
{
    return *base == 'l' ? str_after(base, "libcu") || str_after(base, "libn")
                        : *base == 'n' && base[1] == 'v';
}

struct libname catalogue_name(const char *path)
{
    struct libname name = {0};
    const char *base = path_base(path);
    if (!is_possible(base) || !split_name(base, &name))
        return (struct libname){0};
    for (size_t i = 0; i < COUNT_OF(rows) && !name.row; i++)
        if (str_glob(rows[i].pattern, name.stem))
            name.row = &rows[i];
    return name;
}

bool catalogue_knows(const char *path)
{
    const char *base = path_base(path);
    return is_possible(base) && catalogue_name(base).row;
}

static const char *skip_variant(const char *at)
{
    const char *rest = str_after(at, ".alt");
    rest = rest ? rest : str_after(at, "_win");
    return rest ? rest : at;
}

bool catalogue_related(const struct libname *a, const struct libname *b)
{
    for (const char *x = a->stem, *y = b->stem; a->row && b->row; x++, y++) {
        x = skip_variant(x);
        y = skip_variant(y);
        if (*x != *y || !*x)
            return *x == *y;
    }
    return false;
}

int catalogue_family_parts(enum family family)
{
    return family == FAMILY_TENSORRT ? 2 : 3;
}

uint32_t catalogue_majors(const struct libname *name)
{
    if (!name->row || !name->version.count)
        return CUDA_ANY_MAJOR;
    int major = name->version.part[0];
    if (name->row->numbering == NUMBERING_CUDA && major < 32)
        return 1U << major;
    for (size_t i = 0; i < COUNT_OF(numberings); i++)
        if (numberings[i].numbering == name->row->numbering && numberings[i].major == major)
            return CUDA_ANY_MAJOR << numberings[i].first_cuda &
                   CUDA_ANY_MAJOR >> (31 - numberings[i].last_cuda);
    return CUDA_ANY_MAJOR;
}

int catalogue_only_major(uint32_t majors)
{
    return majors && !(majors & (majors - 1)) ? __builtin_ctz(majors) : 0;
}
