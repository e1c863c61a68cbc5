#include "knowledge/messages.h"
#include "base/path.h"
#include "cuda/catalogue.h"
#include "cuda/driver.h"
#include "knowledge/errors.h"
#include "knowledge/releases.h"

#define SAME_RELEASE                                                                               \
    "Take both from one release: look for another copy on LD_LIBRARY_PATH, or in a second wheel."
#define NO_GPU "Look at CUDA_VISIBLE_DEVICES, and ask the scheduler or the container for a GPU."
#define NO_NVCC "Put the bin directory of a CUDA toolkit on PATH, or load its module."
#define ONE_TOOLKIT                                                                                \
    "Take nvcc, CUDA_HOME and the -L directories from one toolkit; with modules, load CUDA's "     \
    "last."

#define LACKS_NVCC FINDING_COMPILE_FILE_MISSING, FORM_PLAIN, "the build does not find nvcc", NO_NVCC
#define FOR_CPU(name)                                                                              \
    FINDING_CPU_ONLY_BUILD, FORM_PLAIN, name " is built for the CPU only",                         \
        "Install its build for CUDA."
#define NO_LIBRARY(form)                                                                           \
    FINDING_LIBRARY_MISSING, form, "the loader did not find $1",                                   \
        "Install $1, or put its directory on LD_LIBRARY_PATH."
#define BAD_FILE                                                                                   \
    FINDING_LIBRARY_UNLOADABLE, FORM_LIBRARY, "$1 is there, and does not load",                    \
        "Install it again, in a build for that machine."
#define OTHER_CUDNN                                                                                \
    FINDING_PACKAGE_MISMATCH, FORM_PLAIN, "torch got another cuDNN than it is built for",          \
        "Install the cuDNN wheel that torch requires, and take any other off LD_LIBRARY_PATH."
#define NO_JAX_GPU                                                                                 \
    FINDING_CPU_ONLY_BUILD, FORM_SYMPTOM, "JAX has no plugin for CUDA, or could not start it",     \
        "Install JAX's extra for CUDA, such as 'jax[cuda12]'."
#define NO_HEADER                                                                                  \
    FINDING_COMPILE_FILE_MISSING, FORM_HEADER, "the compiler did not find $1",                     \
        "Install the package that has $1, and add -I with its include directory."
#define FAILED FINDING_INPUT_UNREADABLE, FORM_FAILURE, NULL, NULL

/* Of rows that start with the same words, the first that matches is taken. */
static const struct message_row rows[] = {
    // clang-format off
    /* ld.so */
    {"%: error while loading shared libraries:", FINDING_LIBRARY_MISSING, FORM_CLUE, NULL, NULL},
    {"%: cannot open shared object file", NO_LIBRARY(FORM_ANY_LIBRARY)},
    {"%: invalid ELF header", BAD_FILE},
    {"%: file too short", BAD_FILE},
    {"%: wrong ELF class", BAD_FILE},
    {"%: cannot enable executable stack", FINDING_EXECUTABLE_STACK, FORM_PLAIN, "$1 asks for an executable stack, which glibc 2.41 refuses", "Install a later release of it, or set GLIBC_TUNABLES=glibc.rtld.execstack=2."},
    {"%: undefined symbol: %", FINDING_SYMBOL_MISSING, FORM_SYMBOL, "$1 needs $2, which none of its libraries has", "$1 is built against another release of a library, such as torch. Install a build for the one that is there, or rebuild it."},
    {"%: symbol % version * not defined in file", FINDING_SYMBOL_MISSING, FORM_SYMBOL, "$1 needs $2, which none of its libraries has", SAME_RELEASE},
    {"%: version % not found (required by %)", FINDING_SYMBOL_MISSING, FORM_VERSION, "$3 needs version $2, which $1 lacks", "Have a later copy of that library found first. For glibc, use a build for an older system, or a container."},

    /* ld, gold and lld */
    {"cannot find -l%", FINDING_LIBRARY_MISSING, FORM_OPTION, "the linker did not find -l$1", "Add -L with the toolkit's lib64; for -lcuda and -lnvidia-ml, with its lib64/stubs."},
    {"unable to find library -l%", FINDING_LIBRARY_MISSING, FORM_OPTION, "the linker did not find -l$1", "Add -L with the toolkit's lib64; for -lcuda and -lnvidia-ml, with its lib64/stubs."},
    {"ld: cannot find %", FINDING_LINKER_SCRIPT, FORM_LIBRARY, "the linker was sent to $1, which does not exist", "If the command does not name that path, a linker script does: a short text file with the name of a library. Correct the path in it."},
    {"warning: %, needed by %, not found", FINDING_LIBRARY_MISSING, FORM_DEPENDENCY, "the linker did not find $1, which $2 needs", "Add -Wl,-rpath-link with its directory. For libcuda.so.1, link -lcuda from the toolkit's lib64/stubs."},
    {"undefined reference to %", FINDING_DRIVER_SYMBOL_MISSING, FORM_REFERENCE, NULL, NULL},
    {"error: undefined symbol: %", FINDING_DRIVER_SYMBOL_MISSING, FORM_REFERENCE, NULL, NULL},

    /* nvcc, nvlink, ptxas and NVRTC */
    {"Input file % newer than toolkit (% vs %)", FINDING_TOOLKIT_MISMATCH, FORM_INPUT, "$1 comes from a later CUDA release ($2) than the nvcc that links it ($3)", ONE_TOOLKIT},
    {"Input file % ABI version % is incompatible with target ABI", FINDING_TOOLKIT_MISMATCH, FORM_INPUT, "$1 comes from a different CUDA major than the nvcc that links it", ONE_TOOLKIT},
    {"SM Arch (%) not found in %", FINDING_NO_KERNEL_IMAGE, FORM_PLAIN, "$2 has no code for $1, which the device link is for", "Compile and link each object with the same -arch or -gencode."},
    {"nvlink error : Undefined reference to % in", FINDING_SYMBOL_MISSING, FORM_SYMPTOM, "no object has the device code of $1", "Compile the file that defines it with -dc, for the same architectures, and link it in."},
    {"Unresolved extern function %", FINDING_SYMBOL_MISSING, FORM_PLAIN, "a kernel calls $1, which another file defines", "Compile with -rdc=true, and link with nvcc."},
    {"nvlink fatal", FAILED},
    {"nvlink error", FAILED},
    {"ld returned 1 exit status", FAILED},
    {"linker command failed", FAILED},
    {"ninja: build stopped", FAILED},
    {"] Error %", FAILED},
    {"Failed to detect a default CUDA architecture", FINDING_COMPILE_FILE_MISSING, FORM_PLAIN, "CMake found no nvcc that works", NO_NVCC},
    {"Could NOT find CUDAToolkit: Found unsuitable version %, but required is at least %", FINDING_TOOLKIT_MISMATCH, FORM_PLAIN, "CMake found CUDA $1, but the project needs $2", "Name a later toolkit, with -DCUDAToolkit_ROOT."},
    {"Could not find nvcc", LACKS_NVCC},
    {"No such file or directory: *bin/nvcc", LACKS_NVCC},
    {"Unsupported gpu architecture %", FINDING_TOOLKIT_MISMATCH, FORM_TARGET, "that nvcc does not know $1", "Use a toolkit that has $1, or leave that out. An older nvcc may be ahead on PATH."},
    {"Value % is not defined for option gpu-", FINDING_TOOLKIT_MISMATCH, FORM_TARGET, "that nvcc does not know $1", "Use a toolkit that has $1, or leave that out. An older nvcc may be ahead on PATH."},
    {"Unsupported .version %; current version is %", FINDING_TOOLKIT_MISMATCH, FORM_PLAIN, "ptxas knows PTX up to $2, and was given $1", ONE_TOOLKIT},
    {"unsupported GNU version! gcc versions later than % are", FINDING_TOOLKIT_MISMATCH, FORM_PLAIN, "that nvcc supports gcc only up to version $1", "Name an older one, with nvcc -ccbin g++-$1, or use a later toolkit."},
    {"nvcc: command not found", LACKS_NVCC},
    {"nvcc: not found", LACKS_NVCC},
    {"nvcc: No such file or directory", LACKS_NVCC},
    {"No CMAKE_CUDA_COMPILER could be found", LACKS_NVCC},
    {"CUDA_HOME environment variable is not set", LACKS_NVCC},
    {"fatal error: %: No such file", NO_HEADER},
    {"fatal error: % file not found", NO_HEADER},
    {"cannot open source file cuda%.h", FINDING_COMPILE_FILE_MISSING, FORM_PLAIN, "NVRTC did not find cuda$1.h", "Set CUDA_PATH to a toolkit of NVRTC's release, or install the wheel of its runtime."},
    {"failed to open libnvrtc-builtins%", FINDING_BUILTINS_MISSING, FORM_PLAIN, "NVRTC did not find libnvrtc-builtins$1", "'cudaresolve run COMMAND' repairs that, if the file is on the machine. In Bazel, it must be in the target's data or deps."},
    {"NVRTC_ERROR_BUILTIN_OPERATION_FAILURE", FINDING_BUILTINS_MISSING, FORM_SYMPTOM, "NVRTC did not get its builtins", "'cudaresolve run COMMAND' repairs that, if libnvrtc-builtins is on the machine."},
    {"invalid value for --gpu-architecture", FINDING_TOOLKIT_MISMATCH, FORM_PLAIN, "that NVRTC does not know the GPU's architecture", "Use a build for a later CUDA release."},

    /* cudart, the driver and NVML: errors.c has those that stand for one code */
    {"invalid device function", FINDING_NO_KERNEL_IMAGE, FORM_SYMPTOM, "the program may have no code for that GPU", ERRORS_OTHER_CODE},
    {"Failed to initialize NVML: Unknown Error", FINDING_GPU_UNREACHABLE, FORM_PLAIN, "the process may not open the GPU's device nodes", "A container can lose them when systemd reloads: start it again, with --device for each /dev/nvidia node."},
    {"unsatisfied condition: cuda>=%", FINDING_DRIVER_TOO_OLD, FORM_PLAIN, "the image needs a driver for CUDA $1", ERRORS_UPGRADE},
    {"invalid device ordinal", FINDING_GPU_HIDDEN, FORM_PLAIN, "the program asked for a GPU that it does not see", "GPUs count from 0 among those in CUDA_VISIBLE_DEVICES. Start no more ranks on a node than it has GPUs."},
    {"CUDA unknown error", FINDING_DRIVER_ERROR, FORM_SYMPTOM, "the driver did not start", "That is often /dev/nvidia-uvm: as root, run nvidia-modprobe -c 0 -u."},
    {"cuInit: CUDA_ERROR_UNKNOWN", FINDING_DRIVER_ERROR, FORM_SYMPTOM, "the driver did not start", "That is often /dev/nvidia-uvm: as root, run nvidia-modprobe -c 0 -u."},
    {"NVIDIA-SMI has failed because it couldn't communicate", FINDING_GPU_UNREACHABLE, FORM_PLAIN, "the nvidia kernel module does not run", "As root, run modprobe nvidia; after a kernel's upgrade, install the driver again."},
    {"could not select device driver * with capabilities: [[gpu]]", FINDING_DRIVER_MISSING, FORM_PLAIN, "Docker cannot pass GPUs on", "Install the NVIDIA Container Toolkit on the host."},

    /* Frameworks */
    {"File %-packages/", FINDING_LIBRARY_MISSING, FORM_SITE, NULL, NULL},
    {"Torch not compiled with CUDA enabled", FOR_CPU("torch")},
    {"a CUDA-enabled jaxlib is not installed", NO_JAX_GPU},
    {"no platforms that are instances of gpu are present", NO_JAX_GPU},
    {"Unable to load cu%. Is it installed?", FINDING_LIBRARY_UNLOADABLE, FORM_PLAIN, "JAX could not load cu$1", "Take other copies of CUDA's libraries off LD_LIBRARY_PATH, or install JAX's extra for CUDA again."},
    {"JAX was unable to load the CUDA libraries", FINDING_DRIVER_MISSING, FORM_PLAIN, "JAX found no NVIDIA driver", "Install it, or start the container with --gpus all."},
    {"Outdated % installation found", FINDING_PACKAGE_MISMATCH, FORM_PLAIN, "JAX got an older $1 than it is built for", "Install JAX's extra for CUDA again, and take other copies off LD_LIBRARY_PATH."},
    {"cuDNN version mismatch: PyTorch was compiled against", OTHER_CUDNN},
    {"Unknown CUDA arch (%) or GPU not supported", FINDING_TOOLKIT_MISMATCH, FORM_PLAIN, "that torch cannot build for $1", "Use a later torch, or set TORCH_CUDA_ARCH_LIST to an earlier architecture with +PTX."},
    {"Could not run torchvision::% with arguments from the CUDA backend", FOR_CPU("torchvision")},
    {"lib%.so.* not found in the system path", FINDING_LIBRARY_MISSING, FORM_PLAIN, "torch did not find lib$1.so", "Install torch again, with the wheels that it requires."},
    {"on a CUDA device but torch.cuda.is_available() is False", FINDING_GPU_UNREACHABLE, FORM_SYMPTOM, "torch has no GPU", NO_GPU},
    {"CUDA Setup failed despite GPU being available", FINDING_LIBRARY_UNLOADABLE, FORM_SYMPTOM, "bitsandbytes could not load its CUDA library", "Install a release of it that has a build for torch's CUDA."},
    {"CUDNN_STATUS_NOT_INITIALIZED", FINDING_DRIVER_ERROR, FORM_SYMPTOM, "cuDNN did not start", "The GPU may be full, or cuDNN may be built for another CUDA release."},
    {"Specified provider CUDAExecutionProvider is not in available", FOR_CPU("onnxruntime")},
    {"Found no NVIDIA driver on your system", FINDING_DRIVER_MISSING, FORM_PLAIN, "the program found no NVIDIA driver", "Install it, or start the container with --gpus all."},
    {"NVIDIA driver on your system is too old", FINDING_DRIVER_TOO_OLD, FORM_PLAIN, "the driver is too old for that torch", ERRORS_UPGRADE},
    {"with CUDA capability % is not compatible with the current PyTorch", FINDING_NO_KERNEL_IMAGE, FORM_PLAIN, "that torch has no code for $1", "Install a build of torch that has that architecture."},
    {"Cannot re-initialize CUDA in forked subprocess", FINDING_DRIVER_ERROR, FORM_PLAIN, "the process was forked after its parent had started CUDA", "Start workers with the method 'spawn'."},
    {"The detected CUDA version (%) mismatches the version that was used to compile PyTorch (%)", FINDING_TOOLKIT_MISMATCH, FORM_PLAIN, "torch needs a CUDA $2 compiler, but this nvcc is $1", "Put the nvcc of CUDA $2 on PATH, and set CUDA_HOME to its toolkit."},
    {"cuDNN version incompatibility", OTHER_CUDNN},
    {"Loaded runtime CuDNN library: % but source was compiled with: %", FINDING_PACKAGE_MISMATCH, FORM_PLAIN, "the framework is built for cuDNN $2, and got $1", "Install that cuDNN, and take any other off LD_LIBRARY_PATH."},
    {"operator torchvision::nms does not exist", FINDING_PACKAGE_MISMATCH, FORM_PLAIN, "torchvision is built for another torch", "Install the two together, so that their releases fit."},
    {"were compiled with different CUDA", FINDING_PACKAGE_MISMATCH, FORM_PLAIN, "torch and an extension are built for different CUDA releases", "Install both from one index."},
    {"CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", FINDING_MIXED_RELEASE, FORM_PLAIN, "the parts of cuDNN come from different releases", SAME_RELEASE},
    {"Unable to load any of {*, libcudnn%.so}", FINDING_LIBRARY_MISSING, FORM_PLAIN, "cuDNN did not find libcudnn$1.so", "Install all of cuDNN. If it is in a wheel, 'cudaresolve enable ENV' has it found."},
    {"Library % is not found or cannot be loaded", NO_LIBRARY(FORM_LIBRARY)},
    {"Could not load dynamic library %;", NO_LIBRARY(FORM_TRIED_LIBRARY)},
    {"Cannot dlopen some GPU libraries", FINDING_LIBRARY_MISSING, FORM_SYMPTOM, "TensorFlow did not find a CUDA library, and runs on the CPU", "Install 'tensorflow[and-cuda]'."},
    {"libdevice not found at", FINDING_COMPILE_FILE_MISSING, FORM_PLAIN, "XLA did not find libdevice", "Install the wheel of nvcc, or set XLA_FLAGS=--xla_gpu_cuda_data_dir= to a toolkit."},
    {"Can't find libdevice directory", FINDING_COMPILE_FILE_MISSING, FORM_PLAIN, "XLA did not find libdevice", "Install the wheel of nvcc, or set XLA_FLAGS=--xla_gpu_cuda_data_dir= to a toolkit."},
    {"libcuda.so cannot found", FINDING_DRIVER_NOT_CACHED, FORM_PLAIN, "Triton did not find the driver in ld.so.cache", "Set TRITON_LIBCUDA_PATH to its directory, or run ldconfig as root."},
    {"ACC: device[1] is PGI native", FINDING_LINK_ORDER, FORM_SYMPTOM, "the OpenACC program sees only the CPU", "If it is linked with an explicit -lnvc, as from PETSc's flags, take that out."},
    // clang-format on
};

/* Those of the driver's errors follow the others. */
const struct message_row *messages_row(size_t index)
{
    static struct message_row of_errors[MESSAGE_MAX_ROWS - COUNT_OF(rows)];
    static size_t count;
    const struct driver_error *error;
    for (size_t i = count ? SIZE_MAX : 0; (error = errors_row(i)); i++)
        for (size_t j = 0; j < ERROR_MAX_TEXTS && error->texts[j] && count < COUNT_OF(of_errors);
             j++)
            of_errors[count++] = (struct message_row){error->texts[j], error->kind, FORM_PLAIN,
                                                      error->message, error->remedy};
    return index < COUNT_OF(rows)           ? &rows[index]
           : index - COUNT_OF(rows) < count ? &of_errors[index - COUNT_OF(rows)]
                                            : NULL;
}

static const char *fill(struct arena *arena, const struct message *message, const char *text)
{
    struct buf filled = {.arena = arena};
    for (; *text; text++) {
        if (*text == '$' && text[1] >= '1' && text[1] < '1' + MESSAGE_PARTS)
            buf_add(&filled, message->parts[*++text - '1']);
        else
            buf_add_bytes(&filled, text, 1);
    }
    return buf_finish(&filled);
}

/* The library whose functions are named like this one; or NULL. */
static const char *library_with(const char *symbol)
{
    const struct catalogue_row *row;
    if (str_after(symbol, "cudnn") || str_after(symbol, "__cuda"))
        return *symbol == 'c' ? "libcudnn" : "libcudart";
    for (size_t i = 0; (row = catalogue_row(i)); i++)
        if (*row->symbols && str_glob_any(row->symbols, symbol))
            return row->pattern;
    return NULL;
}

static struct message_sense of_symbol(struct arena *arena, struct message_sense sense,
                                      const char *symbol, bool in_link)
{
    symbol = str_slice(arena, symbol, strcspn(symbol, "@"));
    const struct driver_debut *debut = driver_debut_of(symbol);
    const char *library = strchr(symbol, '(') ? NULL : library_with(symbol);
    if (debut)
        return (struct message_sense){
            str_printf(arena, "the libcuda that %s got lacks %s, which came with CUDA %s",
                       in_link ? "the linker" : "the program", symbol, debut->cuda),
            str_printf(arena, "%sIt needs driver %s or later to run.",
                       in_link ? "Link against the toolkit's stub: put -L$CUDA_HOME/lib64/stubs "
                                 "ahead of every other -L. "
                               : "",
                       debut->driver),
            FINDING_DRIVER_SYMBOL_MISSING, .library = "libcuda.so.1"};
    if (str_after(symbol, "__cudaRegisterLinkedBinary"))
        return (struct message_sense){
            "code that is compiled with -rdc or -dc was not linked for the device",
            "Link with nvcc, or add the object from nvcc -dlink.", .kind = FINDING_SYMBOL_MISSING};
    if (library && in_link && !str_after(symbol, "__nvJitLink"))
        return (struct message_sense){
            str_printf(arena, "the link lacks %s, or has one that is too old", library),
            str_printf(arena,
                       "Put -l%s after the objects, with -L of the toolkit that compiled them.",
                       library + strlen("lib")),
            FINDING_LIBRARY_MISSING, .library = str_printf(arena, "%s.so", library)};
    if (library)
        return (struct message_sense){
            str_printf(arena, "the %s that was found is too old: it lacks %s", library, symbol),
            SAME_RELEASE, FINDING_MIXED_RELEASE, .library = str_printf(arena, "%s.so", library)};
    return in_link ? (struct message_sense){0} : sense;
}

static struct message_sense of_target(struct arena *arena, struct message_sense sense,
                                      const char *target)
{
    int arch = release_parse(target + strcspn(target, "0123456789"), NULL).part[0];
    if (str_ends(target, "_"))
        sense.advice = "The build has left the architecture empty, as it found no GPU. Name one, "
                       "as with -DCMAKE_CUDA_ARCHITECTURES=80.";
    else if (arch && releases_dropped_in(arch))
        sense.advice = str_printf(arena, "CUDA %d has dropped %s: leave it out, or use CUDA %d.",
                                  releases_dropped_in(arch), target, releases_dropped_in(arch) - 1);
    return sense;
}

struct message_sense messages_sense(struct arena *arena, const struct message *message)
{
    const struct message_row *row = message->row;
    struct message_sense sense = {row->meaning ? fill(arena, message, row->meaning) : NULL,
                                  row->advice ? fill(arena, message, row->advice) : NULL,
                                  .kind = row->kind};
    const char *name = row->form == FORM_OPTION ? str_printf(arena, "lib%s.so", message->parts[0])
                                                : path_base(message->parts[0]);
    struct libname library = catalogue_name(name);
    if (row->form == FORM_REFERENCE || row->form == FORM_SYMBOL)
        return row->form == FORM_SYMBOL && str_ends(name, "error")
                   ? (struct message_sense){0}
                   : of_symbol(arena, sense, message->parts[row->form == FORM_SYMBOL],
                               row->form == FORM_REFERENCE);
    if (row->form == FORM_TARGET)
        return of_target(arena, sense, message->parts[0]);
    if (row->form == FORM_HEADER &&
        !str_glob_any("cuda* cudnn* cublas* cufft* curand* cus[op][la]* cupti* nccl* nv[rmTJ]* "
                      "NvInfer* nv/* thrust/* cub/* crt/*",
                      message->parts[0]))
        return (struct message_sense){0};
    if (row->form < FORM_LIBRARY || row->form > FORM_OPTION)
        return sense;
    bool is_near =
        library.row || str_glob_any("*cuda* libcu[bf][lf][at]* libcurand* libcus[op][la]* "
                                    "libcudnn* libculibos* libtorch* libc10* libggml*",
                                    name);
    if ((row->kind == FINDING_LINKER_SCRIPT && *message->parts[0] == '-') ||
        (!is_near && row->form != FORM_ANY_LIBRARY))
        return (struct message_sense){0};
    sense.library = name;
    if (!is_near && message->is_mild)
        return (struct message_sense){0};
    sense.is_doubtful = !is_near;
    if (row->kind == FINDING_LIBRARY_MISSING && row->form < FORM_DEPENDENCY &&
        catalogue_is(&library, ROW_KERNEL))
        return (struct message_sense){
            sense.meaning,
            "That library is part of the driver. Install the driver, or start the container "
            "with --gpus all, or run on a node with a GPU.",
            FINDING_DRIVER_MISSING, .library = name};
    sense.kind = row->kind == FINDING_LIBRARY_MISSING && catalogue_opener_parts(&library)
                     ? FINDING_BUILTINS_MISSING
                     : row->kind;
    return sense;
}
