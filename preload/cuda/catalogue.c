#include "cuda/catalogue.h"

#include "base/path.h"

#define CUDA .numbering = NUMBERING_CUDA
#define CUBLAS .family = FAMILY_CUBLAS
#define SUFFIXED .suffix = SUFFIX_ALWAYS
#define ADD_ON .flags = ROW_ADD_ON
#define CUDNN "nvidia-cudnn", SUFFIXED, .package = "cudnn", .family = FAMILY_CUDNN
#define TENSORRT "tensorrt", SUFFIXED, .family = FAMILY_TENSORRT
#define NVRTC "nvidia-cuda-nvrtc", CUDA, .package = "cuda-nvrtc", .variant = ".alt"

enum {
    MIN_HASH_DIGITS = 8
};

/* The first match wins. */
// clang-format off
static const struct catalogue_row rows[] = {
    /* The toolkit. */
    {"libnvrtc-builtins*", NVRTC, .opener_parts = 2, .versioned_since = "11.2"},
    {"libnvrtc", NVRTC, .version_in_11 = "11.2", .symbols = "nvrtc[A-Z]*",
     .opens = "libnvrtc-builtins ?libcuda"},
    {"libnvrtc.alt", NVRTC, .version_in_11 = "11.2", .symbols = "nvrtc[A-Z]*",
     .opens = "libnvrtc-builtins.alt ?libcuda"},
    {"libcudart", "nvidia-cuda-runtime", CUDA, .version_in_11 = "11.0", .symbols = "cuda[A-Z]*",
     .opens = "libcuda", .package = "cuda-cudart"},
    {"libnvJitLink", "nvidia-nvjitlink", CUDA, .symbols = "__nvJitLink* nvJitLink*",
     .release_function = "__nvJitLinkComplete", .package = "libnvjitlink"},
    {"libnvfatbin", "nvidia-nvfatbin", CUDA, .symbols = "nvFatbin*",
     ADD_ON, .package = "libnvfatbin"},
    {"libnvvm", "nvidia-nvvm", "nvidia-cuda-nvcc", .symbols = "nvvm[A-Z]*",
     .cuda_string = "Cuda compilation tools, release ", .package = "cuda-nvvm"},
    {"libcublas", "nvidia-cublas", CUBLAS, CUDA, .flags = ROW_LEAD, .symbols = "cublas[A-KM-Z]*",
     .package = "libcublas"},
    {"libcublasLt", "nvidia-cublas", CUBLAS, CUDA, .symbols = "cublasLt*", .opens = "?libnvrtc",
     .flags = ROW_USES_DRIVER, .package = "libcublas"},
    {"libnvblas", "nvidia-cublas", CUDA, ADD_ON, .package = "libcublas"},
    {"libcufft", "nvidia-cufft", .numbering = NUMBERING_CUFFT, .symbols = "cufft[A-Z]*",
     .opens = "?libnvrtc ?libnvJitLink", .flags = ROW_USES_DRIVER, .package = "libcufft"},
    {"libcufftw", "nvidia-cufft", .numbering = NUMBERING_CUFFT, .package = "libcufft"},
    {"libcurand", "nvidia-curand", .symbols = "curand[A-Z]*", .package = "libcurand"},
    {"libcusparse", "nvidia-cusparse", .numbering = NUMBERING_CUSPARSE, .symbols = "cusparse[A-KM-Z]*",
     .package = "libcusparse"},
    {"libcusolver", "nvidia-cusolver", .numbering = NUMBERING_CUSOLVER, .symbols = "cusolver[DSR]*",
     .package = "libcusolver"},
    {"libcusolverMg", "nvidia-cusolver", .numbering = NUMBERING_CUSOLVER, .symbols = "cusolverMg*",
     .package = "libcusolver"},
    {"libnpp[cis]*", "nvidia-npp", CUDA, ADD_ON, .package = "libnpp"},
    {"libnvjpeg", "nvidia-nvjpeg", CUDA, .symbols = "nvjpeg[A-Z]*", ADD_ON, .package = "libnvjpeg"},
    {"libcufile", "nvidia-cufile", .symbols = "cuFile[A-Z]*", ADD_ON, .package = "libcufile"},
    {"libcufile_rdma", .wheel = "nvidia-cufile", ADD_ON},
    {"libcupti", "nvidia-cuda-cupti", CUDA, .symbols = "cupti[A-Z]*",
     ADD_ON, .package = "cuda-cupti"},
    {"libnvperf_*", .wheel = "nvidia-cuda-cupti", ADD_ON},
    {"libcuinj64", CUDA, ADD_ON},
    {"libcudla", "nvidia-cudla", .symbols = "cudla[A-Z]*", ADD_ON},
    {"libnvToolsExt", .wheel = "nvidia-nvtx", ADD_ON, .package = "cuda-nvtx"},
    {"libnvtx3interop", .wheel = "nvidia-nvtx", ADD_ON},

    /* cuDNN. In release 8 the parts end in _infer and _train. Its wheels put no minor release in
     * any name. */
    {"libcudnn", CUDNN, .flags = ROW_USES_DRIVER | ROW_FRONT,
     .opens = "libcudnn_graph libcudnn_ops libcudnn_ops_infer ?libcudnn_cnn ?libcudnn_adv ?libcudnn_*"},
    {"libcudnn_graph", CUDNN, .release_variable = "cudnn_graph_version",
     .opens = "libcudnn_engines_runtime_compiled libcudnn_engines_precompiled "
              "?libcudnn_* ?libcublasLt ?libnvrtc", .flags = ROW_USES_DRIVER},
    {"libcudnn_engines_runtime*", CUDNN},
    {"libcudnn_engines_precomp*", CUDNN, .flags = ROW_NOT_IN_JIT},
    {"libcudnn_ops*", CUDNN, .flags = ROW_NOT_IN_JIT, .release_variable = "cudnn_ops_infer_version",
     },
    {"libcudnn_cnn*", CUDNN},
    {"libcudnn_adv*", CUDNN, .release_variable = "cudnn_adv_infer_version"},
    {"libcudnn_*", CUDNN, .flags = ROW_OPTIONAL},

    /* TensorRT. */
    {"libnvinfer", TENSORRT, .flags = ROW_ADD_ON | ROW_LEAD, .opens = "?libnvinfer_builder_resource*",
     },
    {"libnvinfer_plugin", TENSORRT, ADD_ON},
    {"libnvinfer_builder_*", TENSORRT, .variant = "_win"},
    {"libnvinfer_*", "tensorrt", SUFFIXED, ADD_ON},
    {"libnvonnxparser", TENSORRT, ADD_ON},
    {"libnvparsers", TENSORRT, ADD_ON},

    /* Libraries with releases of their own. NCCL's plugins are left out: they are not NVIDIA's. */
    {"libnccl", "nvidia-nccl", SUFFIXED, .symbols = "nccl[A-Z]* pnccl[A-Z]*", .cuda_string = "+cuda",
     .flags = ROW_ADD_ON | ROW_USES_DRIVER, .package = "nccl"},
    {"libcusparseLt", "nvidia-cusparselt", SUFFIXED, .symbols = "cusparseLt*",
     ADD_ON, .package = "cusparselt"},
    {"libcudss*", "nvidia-cudss", SUFFIXED, ADD_ON},
    {"libnvshmem*", "nvidia-nvshmem", SUFFIXED, ADD_ON},
    {"nvshmem_bootstrap_*", "nvidia-nvshmem", SUFFIXED, ADD_ON},
    {"nvshmem_transport_*", "nvidia-nvshmem", SUFFIXED, ADD_ON},
    {"libcublasmp", "nvidia-cublasmp", SUFFIXED, ADD_ON},
    {"libcufftMp", "nvidia-cufftmp", SUFFIXED, ADD_ON},
    {"libcusolverMp", "nvidia-cusolvermp", SUFFIXED, ADD_ON},
    {"libmathdx", "nvidia-libmathdx", SUFFIXED, ADD_ON},
    {"libcutensornet", "cutensornet", SUFFIXED, ADD_ON},
    {"libcutensor*", "cutensor", SUFFIXED, ADD_ON, .package = "cutensor"},
    {"libcudensitymat", "cudensitymat", SUFFIXED, ADD_ON},
    {"libcupauliprop", "cupauliprop", SUFFIXED, ADD_ON},
    {"libcustabilizer", "custabilizer", SUFFIXED, ADD_ON},
    {"libcustatevec", "custatevec", SUFFIXED, ADD_ON},
    {"libnvpl_fftw", "nvpl-fft", .suffix = SUFFIX_NEVER, ADD_ON},

    /* The driver. */
    {"libcuda", .family = FAMILY_DRIVER, .flags = ROW_DRIVER | ROW_KERNEL | ROW_LEAD,
     .symbols = "cu[A-EG-Z]* cuF[alu]*", .opens = "?libnvidia-ptxjitcompiler",
     .release_string = "nvidia-application-profiles-"},
    {"libnvidia-ml", .flags = ROW_DRIVER | ROW_KERNEL, .symbols = "nvml[A-Z]*",
     .package = "utility"},
    {"libnvidia-ptxjitcompiler", .family = FAMILY_DRIVER, .flags = ROW_DRIVER},
    {"libnvidia-nvvm*", .family = FAMILY_DRIVER, .flags = ROW_DRIVER},
    /* Its SONAME has the whole version, so a compat driver and the module's EGL each get their own. */
    {"libnvidia-gpucomp", .flags = ROW_DRIVER},
    {"libcudadebugger", .family = FAMILY_DRIVER, .flags = ROW_DRIVER},
    {"libnvcudla", .flags = ROW_DRIVER},
    {"libnvcuvid", .flags = ROW_DRIVER, .package = "video"},
    {"libnvidia-encode", .flags = ROW_DRIVER, .package = "video"},
    {"libnvidia-opticalflow", .flags = ROW_DRIVER, .package = "video"},
    {"libnvoptix", .flags = ROW_DRIVER, .package = "graphics"},
};

static const struct catalogue_family families[] = {
    [FAMILY_CUBLAS] = {.parts = 3, .title = "cuBLAS"},
    [FAMILY_CUDNN] = {.parts = 3, .tries_longer_names = true, .title = "cuDNN"},
    [FAMILY_TENSORRT] = {.parts = 2, .title = "TensorRT"},
    [FAMILY_DRIVER] = {.parts = 3, .title = "driver"},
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

const struct catalogue_row *catalogue_row(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

const struct catalogue_family *catalogue_family(const struct libname *name)
{
    return &families[name->row ? name->row->family : FAMILY_NONE];
}

/* Most names part from a pattern within its first letters, and that is quick to see. */
static bool matches(const char *pattern, const char *stem)
{
    while (*pattern && *pattern == *stem && str_is_word(*pattern)) {
        pattern++;
        stem++;
    }
    return !str_is_word(*pattern) && str_glob(pattern, stem);
}

struct libname catalogue_name(const char *path)
{
    struct libname name = {0};
    if (!split_name(path_base(path), &name))
        return (struct libname){0};
    for (size_t i = 0; i < COUNT_OF(rows) && !name.row; i++)
        if (matches(rows[i].pattern, name.stem))
            name.row = &rows[i];
    return name;
}

bool catalogue_knows(const char *path)
{
    const char *base = path_base(path);
    return strstr(base, ".so") && catalogue_name(base).row;
}

enum opening catalogue_opening(const struct libname *opener, const struct libname *opened)
{
    for (const char *at = opener->row ? opener->row->opens : ""; at; at = strchr(at + 1, ' ')) {
        const char *word = at + (*at == ' ');
        const char *rest = opened->row ? str_after(word + (*word == '?'), opened->stem) : NULL;
        if (rest && (!*rest || *rest == ' '))
            return *word == '?' ? OPENS_OPTIONALLY : OPENS_ALWAYS;
        if (!*at)
            break;
    }
    return OPENS_NEVER;
}

static const char *skip_variant(const char *at, const char *variant)
{
    const char *rest = str_after(at, variant);
    return rest ? rest : at;
}

bool catalogue_related(const struct libname *wanted, const struct libname *other)
{
    for (const char *x = wanted->stem, *y = other->stem; wanted->row && other->row; x++, y++) {
        x = skip_variant(x, wanted->row->variant);
        y = skip_variant(y, wanted->row->variant);
        if (*x != *y || !*x)
            return *x == *y;
    }
    return false;
}

uint32_t catalogue_majors(const struct libname *name)
{
    if (!name->row || !name->version.count)
        return CUDA_ANY_MAJOR;
    int major = name->version.part[0];
    /* Up to CUDA 10.0, each library of the toolkit was named for its release. */
    bool is_early = name->version.count == 2 && major >= 7 &&
                    major * 10 + name->version.part[1] <= 100 &&
                    str_after(name->row->package, "lib");
    if ((name->row->numbering == NUMBERING_CUDA || is_early) && major < 32)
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
