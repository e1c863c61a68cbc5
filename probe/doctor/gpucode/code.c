#include "doctor/gpucode/gpucode.h"

#include "cuda/driver.h"
#include "cuda/runtime.h"
#include "doctor/driver/driver.h"
#include "doctor/loading/loading.h"
#include "doctor/python/python.h"
#include "formats/ar.h"
#include "knowledge/releases.h"
#include "loader/symbols.h"

/* As a wheel bundles them, often under a name with a hash. */
#define NVIDIAS_FILES "libnv* libnpp* libnccl* libcu[bdfprst]*"

enum {
    /* A part for so many architectures is meant for every GPU that its build supports. */
    BROAD_PART = 3,
    ORIN = 87,
    PTX_HEAD = 4096
};

static const char *directive(struct arena *arena, const char *text, const char *name)
{
    const char *at = strstr(text, name);
    return at ? str_slice(arena, at + strlen(name), strcspn(at + strlen(name), ", \r\n")) : NULL;
}

static void add_loose(struct arena *arena, struct gpu_code *code, const char *target,
                      const char *version)
{
    struct gpu_image image = fatbin_image_of(target, version);
    fatbin_add(arena, code, list_of(arena, image.arch ? ARENA_COPY(arena, image) : NULL));
}

static void read_code(struct arena *arena, const struct elf_file *file, struct gpu_code *code)
{
    struct reader reader;
    if (!S_ISREG(file->mode))
        return;
    reader_open(&reader, arena, file->path, file->id.size);
    if (fatbin_is_at(&reader, 0)) {
        fatbin_read_run(&reader, 0, file->id.size, SIZE_MAX, code);
    } else if (str_ends(file->path, ".ptx")) {
        char *head = arena_alloc(arena, PTX_HEAD + 1);
        reader_get(&reader, 0, head, file->id.size < PTX_HEAD ? file->id.size : PTX_HEAD);
        add_loose(arena, code, directive(arena, head, "\n.target "),
                  directive(arena, head, ".version "));
    } else {
        LIST_EACH_OF (const uint64_t, start, archive_objects(&reader))
            fatbin_read_elf(&reader, *start, code);
    }
    reader_close(&reader);
}

static enum builder builder_of(struct facts *facts, const struct elf_file *file,
                               const struct distribution *owner)
{
    struct arena *arena = facts->arena;
    const char *prefix = conda_prefix_of(arena, file->path);
    if (owner ? !distribution_is_from_a_file(arena, owner)
              : catalogue_knows(file->path) ||
                    (prefix && conda_owner(facts->machine, prefix, path_base(file->path)).name))
        return BUILDER_OTHERS;
    const char *real = path_real(arena, file->path);
    real = real ? real : file->path;
    if (strstr(file->path, ".runfiles/") || strstr(real, "/bazel-out/") ||
        path_is_dir(str_printf(arena, "%s.runfiles", file->path)))
        return BUILDER_BAZEL;
    LIST_EACH (const char, name, file->links.needed)
        if (str_glob_any("libtorch*.so libc10*.so", name))
            return BUILDER_TORCH;
    for (const char *dir = real; *dir == '/' && strlen(dir = path_dir(arena, dir)) > 1;)
        if (path_exists(path_join(arena, dir, "CMakeCache.txt")))
            return BUILDER_CMAKE;
    return BUILDER_NVCC;
}

static struct build *build_for(struct facts *facts, const struct elf_file *file, enum source source)
{
    struct arena *arena = facts->arena;
    const struct distribution *owner = site_owner(facts, file->path);
    const struct library *library =
        catalogue_knows(file->path) ? facts_library(facts, file->path) : NULL;
    const struct catalogue_row *row = library ? library->name.row : NULL;
    bool is_own =
        owner && !row && source != SOURCE_NAMED &&
        (str_after(owner->name, "nvidia") || !str_glob_any(NVIDIAS_FILES, path_base(file->path)));
    const char *title = row ? row->wheel : is_own ? owner->name : path_base(file->path);
    /* A program chooses among the loose files in a directory. */
    bool is_loose = source != SOURCE_NAMED && !elf_is_library(file) && !file->interpreter && !owner;
    title = is_loose ? str_printf(arena, "%s/", path_base(path_dir(arena, file->path))) : title;
    const char *key = str_printf(arena, "%s %s", title,
                                 row        ? path_dir(arena, library->real)
                                 : owner    ? owner->info
                                 : is_loose ? path_dir(arena, file->path)
                                            : file->path);
    struct build *build = table_get(&facts->gpucode->builds_by_title, key);
    if (build)
        return build;
    build = ARENA_COPY(
        arena,
        ((struct build){title, file->path, owner, builder_of(facts, file, owner), row != NULL,
                        row && (row->flags & ROW_ADD_ON),
                        .is_dependency = owner && !row && !is_own && source == SOURCE_DIRECTORY,
                        .source = source}));
    table_put(arena, &facts->gpucode->builds_by_title, key, build);
    list_add(arena, &facts->gpucode->builds, build);
    return build;
}

static struct release static_runtime_of(struct facts *facts, const struct elf_file *file)
{
    bool is_linked = file->state == ELF_VALID && file->dynamic;
    if (catalogue_knows(file->path) ||
        (is_linked && !list_has_string(strings_of(facts, file->path), "libcuda.so.1")) ||
        (!is_linked && !str_after(path_base(file->path), "libcudart_static")))
        return (struct release){0};
    return runtime_linked_into(facts->arena, file);
}

/* The CUDA major that compiled it, for a file that opens its runtime by a name that it makes up. */
static struct release compiler_of(const struct gpu_code *code)
{
    struct release newest = {0};
    LIST_EACH (const struct gpu_parts, parts, code->parts)
        LIST_EACH (const struct gpu_image, image, parts->images)
            if (image->is_ptx &&
                (!newest.count || release_compare(&image->ptx_version, &newest, 2) > 0))
                newest = image->ptx_version;
    struct release cuda = releases_cuda_of_ptx(newest);
    return cuda.count ? release_cut(&cuda, 1) : cuda;
}

static const char *key_of(struct arena *arena, const struct elf_file *file)
{
    return str_printf(arena, "%lx:%lx", file->id.device, file->id.inode);
}

static void note_newest_import(struct facts *facts, struct elf_file *file)
{
    const char *newest = NULL;
    LIST_EACH (const char, name, file->links.needed)
        LIST_EACH_OF (const struct symbol_import, import,
                      str_after(name, "libcuda.so") ? symbols_imported(facts->arena, file)
                                                    : (struct list){0})
            if (driver_debut_of(import->name) &&
                (!newest || driver_debut_of(import->name) > driver_debut_of(newest)))
                newest = import->name;
    if (!newest)
        return;
    const struct newest_import *import =
        ARENA_COPY(facts->arena, ((struct newest_import){file->path, .function = newest}));
    list_add(facts->arena, &facts->driver->newest_imports, import);
    table_put(facts->arena, &facts->gpucode->imports_by_file, key_of(facts->arena, file), import);
}

/* Its release is unknown if it needs no driver, as a compiler does not. */
static struct driver_need need_of(struct facts *facts, const struct object *object)
{
    struct library *library = library_of(facts->inventory, object);
    const struct driver_need *need = table_get(
        &facts->gpucode->needs_by_file, key_of(facts->arena, facts_file(facts, object->path)));
    if (!library)
        return need ? *need : (struct driver_need){.is_static = false};
    int major = catalogue_only_major(library_majors(library));
    if (!major || str_glob_any("libnvrtc* libnvJitLink libnvvm libnvfatbin libnvToolsExt libnvtx*",
                               library->name.stem))
        return (struct driver_need){.is_static = false};
    const struct release *own = library_version(library);
    bool has_minor =
        own->count > 1 && own->part[0] == major && str_equal(library->name.stem, "libcudart");
    return (struct driver_need){has_minor
                                    ? release_cut(own, 2)
                                    : release_parse(str_printf(facts->arena, "%d", major), NULL),
                                .is_static = false};
}

static struct run_time_compiler *compiler_for(struct facts *facts, struct library *nvrtc,
                                              enum source source)
{
    struct list *compilers = &facts->gpucode->compilers;
    LIST_EACH (struct run_time_compiler, known, *compilers)
        if (str_equal(known->path, nvrtc->real))
            return known;
    struct release release = *library_version(nvrtc);
    if (release.count < 2)
        release = library_string(nvrtc, "Cuda compilation tools, release ");
    LIST_ADD_COPY(facts->arena, compilers,
                  (struct run_time_compiler){nvrtc->real, release, .source = source});
    return compilers->items[compilers->count - 1];
}

static void settle_object(struct facts *facts, struct cuda_process *process,
                          const struct object *object)
{
    struct arena *arena = facts->arena;
    struct library *library = library_of(facts->inventory, object);
    const char *key = key_of(arena, facts_file(facts, object->path));
    struct build *build = table_get(&facts->gpucode->builds_by_file, key);
    struct newest_import *import = table_get(&facts->gpucode->imports_by_file, key);
    struct driver_need need = need_of(facts, object);
    need.path = object->path;
    if (need.cuda.count)
        LIST_ADD_COPY(arena, &process->needs, need);
    if (build)
        list_extend(arena, &build->labels, process->labels);
    if (import)
        list_extend(arena, &import->labels, process->labels);
    if (library && str_equal(library->name.stem, "libnvrtc"))
        list_extend(arena, &compiler_for(facts, library, process->source)->labels, process->labels);
}

/* A framework's main library must run, whatever its other files do. */
static void settle_build(struct facts *facts, struct build *build)
{
    bool is_whole = !build->owner || build->is_nvidias;
    LIST_EACH (const struct framework, framework, facts->python->frameworks)
        is_whole |= framework->distribution == build->owner;
    build->modules.count = is_whole ? 0 : build->modules.count;
    build->is_dependency |= !is_whole && build->source == SOURCE_DIRECTORY &&
                            distribution_user(facts->arena, build->owner);
}

void code_settle(struct facts *facts)
{
    LIST_EACH (struct build, build, facts->gpucode->builds)
        settle_build(facts, build);
    LIST_EACH (struct cuda_process, process, facts->loading->processes)
        LIST_EACH (const struct object, object, process->process->objects)
            if (!loading_is_guess(facts, object))
                settle_object(facts, process, object);
}

struct build *code_add_file(struct facts *facts, const char *path, enum source source)
{
    struct arena *arena = facts->arena;
    struct elf_file *file = facts_file(facts, path);
    const char *key = key_of(arena, file);
    if (table_get(&facts->gpucode->needs_by_file, key) ||
        (catalogue_knows(path) && catalogue_is(&facts_library(facts, path)->name, ROW_DRIVER)))
        return table_get(&facts->gpucode->builds_by_file, key);
    struct gpu_code code = {0};
    read_code(arena, file, &code);
    struct release runtime = static_runtime_of(facts, file);
    note_newest_import(facts, file);
    struct driver_need need = {runtime.count ? runtime : compiler_of(&code),
                               .is_static = runtime.count};
    table_put(arena, &facts->gpucode->needs_by_file, key, ARENA_COPY(arena, need));
    if (code.lacks_sections && file_search(arena, path, FATBIN_MAGIC, NULL, NULL))
        code.problem =
            "its section headers are stripped or cut off, so its GPU code cannot be read";
    if (code.problem && (source == SOURCE_NAMED || facts->target.is_named))
        facts_refuse(facts, file->path, code.problem);
    else if (code.problem)
        facts_note_damaged(facts, file->path, code.problem);
    /* Some of NVIDIA's libraries, such as cuFFT, keep nearly all their code in a form of their own.
     */
    if (catalogue_knows(path) && code_targets(arena, &code, false).count < 2)
        code.parts.count = 0;
    if (!code.parts.count && !runtime.count)
        return NULL;
    struct build *build = build_for(facts, file, source);
    size_t count = 0;
    LIST_EACH (const struct gpu_parts, parts, code.parts) {
        count += parts->count;
        list_add(arena, &build->code.parts, parts);
    }
    if (count)
        LIST_ADD_COPY(arena, &build->modules, code);
    if (count > build->most_parts) {
        build->most_parts = count;
        build->path = file->path;
    }
    int major = catalogue_only_major(library_linked_majors(&file->links));
    major = major ? major : need.cuda.part[0];
    if (runtime.count && (!build->runtime_path || release_compare(&runtime, &build->cuda, 2) > 0)) {
        build->cuda = runtime;
        build->runtime_path = file->path;
    } else if (major && !build->cuda.count) {
        build->cuda = release_parse(str_printf(arena, "%d", major), NULL);
    }
    table_put(arena, &facts->gpucode->builds_by_file, key, build);
    return build;
}

bool code_is_unjudged(const struct facts *facts)
{
    bool has_code = false;
    LIST_EACH (const struct build, build, facts->gpucode->builds)
        has_code |= build->code.parts.count > 0;
    return has_code && !facts->command && !target_has_architectures(&facts->target);
}

struct gpu_code code_of_call(struct facts *facts, const struct call_event *call)
{
    const struct elf_file *file = call->file ? facts_file(facts, call->file) : NULL;
    uint64_t offset = file && call->address ? elf_offset(file, call->address) : 0;
    struct gpu_code code = {0};
    struct reader reader;
    if (call->target) {
        add_loose(facts->arena, &code, call->target, call->ptx_version);
    } else if (offset) {
        reader_open(&reader, facts->arena, file->path, file->id.size);
        fatbin_read_run(&reader, offset, file->id.size - offset, 1, &code);
        reader_close(&reader);
    } else if (file) {
        read_code(facts->arena, file, &code);
    }
    return code;
}

static bool is_before(struct release cuda, const char *text)
{
    struct release other = release_parse(text, NULL);
    return release_compare(&cuda, &other, 2) < 0;
}

static bool is_embedded(int arch)
{
    return arch == 53 || arch == 62 || arch == 72 || arch == ORIN || arch == 101;
}

/* The GPUs of Jetson and DRIVE boards share no cubins with others, except that an Orin has run
 * those for sm_80 since CUDA 13.2. */
static bool is_in_family(int own, int arch, struct release cuda)
{
    if (arch == ORIN && own == 80)
        return cuda.count && !is_before(cuda, "13.2");
    return own == arch ||
           (own / 10 == arch / 10 && own < arch && !is_embedded(arch) && !is_embedded(own));
}

static bool serves(const struct gpu_image *image, int arch, struct release cuda)
{
    /* CUDA 13 has renamed Thor from sm_101, and takes PTX under the old name. */
    int own =
        image->is_ptx && *image->form && image->arch == 101 && arch != 101 ? 110 : image->arch;
    if (*image->form == 'a')
        return own == arch;
    return image->is_ptx && !*image->form ? own <= arch : is_in_family(own, arch, cuda);
}

static enum fit fit_of(const struct gpu_parts *parts, int arch, struct release cuda, bool only_ptx,
                       struct release *ptx)
{
    enum fit best = FIT_NONE;
    LIST_EACH (const struct gpu_image, image, parts->images) {
        struct release needed = releases_cuda_of_ptx(image->ptx_version);
        enum fit fit = !serves(image, arch, cuda) || (only_ptx && !image->is_ptx) ? FIT_NONE
                       : image->is_zstd && is_before(cuda, CODE_FIRST_ZSTD)       ? FIT_ZSTD
                       : !image->is_ptx                                           ? FIT_NATIVE
                       : release_compare(&needed, &cuda, 2) > 0                   ? FIT_PTX_TOO_NEW
                                                                                  : FIT_COMPILED;
        *ptx = fit < best ? image->ptx_version : *ptx;
        best = fit < best ? fit : best;
    }
    return best;
}

/* Sound builds have parts for some GPUs only. So the broad parts decide if they are most; otherwise
 * one part that runs is enough. */
struct code_fit code_fit_for(const struct gpu_code *code, int arch, struct release cuda,
                             bool only_ptx)
{
    struct code_fit result = {.fit = FIT_NONE};
    struct release versions[FITS] = {0};
    size_t broad[FITS] = {0};
    LIST_EACH (const struct gpu_parts, parts, code->parts) {
        struct release ptx = {0};
        enum fit fit = fit_of(parts, arch, cuda, only_ptx, &ptx);
        versions[fit] = ptx;
        result.fit = fit < result.fit ? fit : result.fit;
        result.parts += parts->count;
        result.failing += fit >= FIT_PTX_TOO_NEW ? parts->count : 0;
        broad[fit] += parts->images.count >= BROAD_PART ? parts->count : 0;
    }
    for (enum fit fit = 0; fit < FITS; fit++)
        result.fit = broad[fit] * 2 > result.parts ? fit : result.fit;
    result.ptx = versions[result.fit];
    return result;
}

struct code_fit code_fit_of_build(const struct build *build, int arch, const struct target *target)
{
    struct code_fit best = code_fit_for(&build->code, arch, target->cuda, target->only_ptx);
    LIST_EACH (const struct gpu_code, module, build->modules) {
        struct code_fit fit = code_fit_for(module, arch, target->cuda, target->only_ptx);
        best = fit.fit < best.fit && best.fit > FIT_COMPILED ? fit : best;
    }
    return best;
}

bool code_calls_driver(struct facts *facts, const char *path)
{
    return table_get(&facts->gpucode->imports_by_file,
                     key_of(facts->arena, facts_file(facts, path)));
}

int code_major_of(struct facts *facts, const char *path)
{
    const struct driver_need *need =
        table_get(&facts->gpucode->needs_by_file, key_of(facts->arena, facts_file(facts, path)));
    return need ? need->cuda.part[0] : 0;
}

static int compare_images(const void *a, const void *b)
{
    const struct gpu_image *x = a, *y = b;
    return x->arch != y->arch ? x->arch - y->arch : *x->form - *y->form;
}

struct list code_targets(struct arena *arena, const struct gpu_code *code, bool of_ptx)
{
    struct list images = {0};
    struct list names = {0};
    LIST_EACH (const struct gpu_parts, parts, code->parts)
        LIST_EACH (const struct gpu_image, image, parts->images)
            if (image->is_ptx == of_ptx)
                list_add(arena, &images, image);
    list_sort(images, compare_images);
    LIST_EACH (const struct gpu_image, image, images)
        list_add_unique(arena, &names, fatbin_image_name(arena, image));
    return names;
}

const char *code_words(struct arena *arena, const struct gpu_code *code)
{
    struct list cubins = code_targets(arena, code, false);
    struct list ptx = code_targets(arena, code, true);
    return str_printf(arena, "%s, and %s%s",
                      cubins.count ? str_join(arena, cubins, " ", SIZE_MAX) : "no cubin",
                      ptx.count ? "PTX for " : "no PTX", str_join(arena, ptx, " ", SIZE_MAX));
}

struct list code_targets_in(struct facts *facts, const char *path)
{
    struct gpu_code code = {0};
    read_code(facts->arena, facts_file(facts, path), &code);
    return code_targets(facts->arena, &code, false);
}

bool code_is_in(struct facts *facts, const char *path)
{
    const struct elf_file *file = facts_file(facts, path);
    const char *key = file->path;
    if (!table_get(&facts->gpucode->has_code, key) && file->state == ELF_VALID) {
        struct gpu_code code = {0};
        struct reader reader;
        reader_open(&reader, facts->arena, file->path, file->id.size);
        fatbin_read_elf(&reader, 0, &code);
        reader_close(&reader);
        table_put(facts->arena, &facts->gpucode->has_code, key, code.parts.count ? "yes" : "no");
    }
    return str_equal(table_get(&facts->gpucode->has_code, key), "yes");
}
