#include "doctor/facts/frameworks.h"

#include "doctor/facts/lookups.h"

enum {
    MAX_FILE_SIZE = 65536,
    FIRST_MAJOR = 11,
    LAST_MAJOR = 13
};

static const struct framework_row rows[] = {
    {"torch", "torch", "torch/version.py", "\ncuda", .for_gpu = "torch",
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
    int cuda = row->first_for[0] ? FIRST_MAJOR : 0;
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

static bool has_gpu_files(struct facts *facts, const struct distribution *distribution,
                          bool by_name)
{
    LIST_EACH (const char, path, distribution->files) {
        if (by_name && str_glob_any("*cuda* *hip* *rocm* *vulkan* *sycl*", path_base(path)))
            return true;
        LIST_EACH (const char, name, machine_file(facts->machine, path)->links.needed)
            if (catalogue_knows(name) || str_glob_any("*_cuda* *hip*", name))
                return true;
    }
    return false;
}

const char *frameworks_for_major(struct arena *arena, const char *pattern, int cuda)
{
    const char *mark = strstr(pattern, "%d");
    return mark ? str_printf(arena, "%.*s%d%s", (int)(mark - pattern), pattern, cuda,
                             mark + strlen("%d"))
                : pattern;
}

static struct framework describe(struct facts *facts, const struct distribution *distribution,
                                 const struct framework_row *row)
{
    struct arena *arena = facts->arena;
    const char *text =
        row->file
            ? file_read(arena, path_join(arena, distribution->site->dir, row->file), MAX_FILE_SIZE)
                  .bytes
            : NULL;
    const char *at = text ? strstr(text, row->mark) : NULL;
    at = at ? at + strlen(row->mark) + strcspn(at + strlen(row->mark), "0123456789\n)") : "";
    struct framework framework = {distribution, row, .cuda = release_parse(at, NULL)};
    int cuda = framework.cuda.count ? 0 : distribution_cuda(facts->machine, distribution);
    for (int major = FIRST_MAJOR; row->plugin && major <= LAST_MAJOR + 1; major++)
        cuda = site_find(distribution->site, frameworks_for_major(arena, row->plugin, major))
                   ? major
                   : cuda;
    if (cuda || framework.cuda.count > 2)
        framework.cuda = cuda ? release_parse(str_printf(arena, "%d", cuda), NULL)
                              : release_cut(&framework.cuda, 2);
    const struct distribution *gatherer =
        row->plugin ? site_find(distribution->site, requirement_name(arena, row->for_gpu)) : NULL;
    framework.is_for_cpu =
        !framework.cuda.count && row->for_cpu && str_glob(row->for_cpu, distribution->name) &&
        (text || distribution->files.count || row->plugin) && !distribution->is_fresh &&
        !(gatherer && gatherer->is_fresh) && !has_gpu_files(facts, distribution, !row->plugin);
    return framework;
}

/* Two builds of one package may be installed over each other. Returns false if the other has won.
 */
static bool find_twin(struct framework *framework)
{
    const struct distribution *own = framework->distribution;
    LIST_EACH (const struct distribution, other, own->site->distributions)
        if (other != own && frameworks_row(other->name) == framework->row &&
            (other->overlaps.count || own->overlaps.count))
            framework->twin = other;
    LIST_EACH_OF (const char, path, framework->twin ? framework->twin->files : (struct list){0})
        if (list_has_string(own->files, path) && distribution_file_differs(framework->twin, path))
            return true;
    return !framework->twin;
}

static const char *file_that_wants(const struct facts *facts, const struct framework *framework)
{
    const char *pattern = str_printf(facts->arena, "lib%s_cuda*.so", framework->distribution->name);
    LIST_EACH (const struct lookup_context, context, facts->lookups)
        if (context->fault && context->lookup->request.needed &&
            str_glob(pattern, context->lookup->request.name))
            return context->lookup->decision.caller;
    return NULL;
}

void frameworks_settle(struct facts *facts)
{
    LIST_EACH (const struct distribution, distribution, facts->distributions) {
        const struct framework_row *row = frameworks_row(distribution->name);
        struct framework framework =
            row ? describe(facts, distribution, row) : (struct framework){0};
        if (!row || (framework.is_for_cpu && !find_twin(&framework)))
            continue;
        framework.wanted_by = framework.is_for_cpu ? file_that_wants(facts, &framework) : NULL;
        list_add(facts->arena, &facts->frameworks, ARENA_COPY(facts->arena, framework));
    }
}
