#include "doctor/gpucode/gpucode.h"

#include "common/keyed.h"
#include "cuda/driver.h"
#include "cuda/runtime.h"
#include "doctor/driver/driver.h"
#include "doctor/loading/loading.h"
#include "doctor/python/python.h"
#include "formats/ar.h"
#include "knowledge/releases.h"
#include "knowledge/torch.h"
#include "loader/symbols.h"

/* As a wheel bundles them, often under a name with a hash. */
#define NVIDIAS_FILES "libnv* libnpp* libnccl* libcu[bdfprst]*"

enum {
    PTX_HEAD = 4096
};

/* What is known of one file, under any of its names. */
struct code_file {
    struct gpu_code code;
    bool is_read, is_taken; /* for the code, and for the rest */
    struct driver_need need;
    struct build *build;          /* or NULL */
    struct newest_import *import; /* or NULL */
    bool takes_only_ptx;
};

static struct code_file *known_of(struct facts *facts, const char *path)
{
    struct file_id id = facts_file(facts, path)->id;
    return KEYED(facts->arena, &facts->gpucode->files, struct code_file, "%lx:%lx", id.device,
                 id.inode);
}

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

static const struct gpu_code *code_of(struct facts *facts, const char *path)
{
    struct arena *arena = facts->arena;
    const struct elf_file *file = facts_file(facts, path);
    struct code_file *known = known_of(facts, path);
    struct gpu_code *code = &known->code;
    struct reader reader;
    if (known->is_read || !S_ISREG(file->mode))
        return code;
    known->is_read = true;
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
    return code;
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
    if (links_needing(&file->links, TORCH_LIBRARIES) || strstr(real, "/torch_extensions/"))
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
    build = ARENA_NEW(arena, struct build);
    *build = (struct build){title,
                            file->path,
                            owner,
                            builder_of(facts, file, owner),
                            row != NULL,
                            row && (row->flags & ROW_ADD_ON),
                            .is_dependency = owner && !row && !is_own && source == SOURCE_DIRECTORY,
                            .source = source};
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

static struct newest_import *add_newest_import(struct facts *facts, struct elf_file *file)
{
    struct newest_import newest = {.path = file->path};
    if (!links_needing(&file->links, "libcuda.so*"))
        return NULL;
    LIST_EACH_OF (const struct symbol_import, import, symbols_imported(facts->arena, file)) {
        const struct driver_debut *debut = driver_debut_of(import->name);
        if (debut && (!newest.debut || debut > newest.debut))
            newest = (struct newest_import){file->path, import->name, .debut = debut};
    }
    struct newest_import *added = newest.debut ? ARENA_COPY(facts->arena, newest) : NULL;
    if (added)
        list_add(facts->arena, &facts->driver->newest_imports, added);
    return added;
}

/* True if the file has NVRTC make PTX, has no way to turn that into a cubin, and loads code itself.
 */
static bool takes_only_ptx(struct facts *facts, struct elf_file *file)
{
    bool gets_ptx = false;
    bool loads = false;
    if (!links_needing(&file->links, "libnvrtc*"))
        return false;
    LIST_EACH_OF (const struct symbol_import, import, symbols_imported(facts->arena, file)) {
        if (str_glob_any("nvrtcGetCUBIN nvrtcGetLTOIR *nvJitLink* nvPTXCompiler*", import->name))
            return false;
        gets_ptx |= str_equal(import->name, "nvrtcGetPTX");
        loads |= str_after(import->name, "cuModuleLoad") != NULL;
    }
    return gets_ptx && loads;
}

/* The CUDA release that it needs a driver for; unknown if it needs none, as a compiler does not. */
static struct release need_of(struct arena *arena, struct library *library)
{
    int major = catalogue_only_major(library_majors(library));
    if (!major || str_glob_any("libnvrtc* libnvJitLink libnvvm libnvfatbin libnvToolsExt libnvtx*",
                               library->name.stem))
        return (struct release){0};
    const struct release *own = library_version(library);
    bool has_minor =
        own->count > 1 && own->part[0] == major && str_equal(library->name.stem, "libcudart");
    return has_minor ? release_cut(own, 2) : release_parse(str_printf(arena, "%d", major), NULL);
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

/* The driver runs a later minor release of its CUDA major, but does not read the PTX of one. */
static void note_ptx_user(struct facts *facts, const struct cuda_process *process,
                          struct run_time_compiler *nvrtc)
{
    const struct target *target = &facts->target;
    if (target->compat.count || process->driver.compat ||
        release_compare(&nvrtc->release, &target->cuda, 1) ||
        !releases_has_later_ptx(nvrtc->release, target->cuda))
        return;
    LIST_EACH (const struct object, object, process->process->objects)
        if (!nvrtc->ptx_user && known_of(facts, object->path)->takes_only_ptx)
            nvrtc->ptx_user = object->path;
    LIST_EACH_OF (struct refusal, refusal,
                  nvrtc->ptx_user ? facts->gpucode->refusals : (struct list){0})
        if (refusal->call->code == ERROR_PTX_TOO_NEW && refusal->call->caller &&
            file_is_same(refusal->call->caller, nvrtc->ptx_user))
            refusal->ptx_user = nvrtc->ptx_user;
}

static void settle_object(struct facts *facts, struct cuda_process *process,
                          const struct object *object)
{
    struct arena *arena = facts->arena;
    struct library *library = library_of(facts->inventory, object);
    struct code_file *known = known_of(facts, object->path);
    struct driver_need need =
        library ? (struct driver_need){.cuda = need_of(arena, library)} : known->need;
    need.path = object->path;
    if (need.cuda.count)
        LIST_ADD_COPY(arena, &process->needs, need);
    if (known->build)
        list_extend(arena, &known->build->labels, process->labels);
    if (known->import)
        list_extend(arena, &known->import->labels, process->labels);
    if (!library || !str_equal(library->name.stem, "libnvrtc"))
        return;
    struct run_time_compiler *nvrtc = compiler_for(facts, library, process->source);
    list_extend(arena, &nvrtc->labels, process->labels);
    note_ptx_user(facts, process, nvrtc);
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
    struct code_file *known = known_of(facts, path);
    if (known->is_taken ||
        (catalogue_knows(path) && catalogue_is(&facts_library(facts, path)->name, ROW_DRIVER)))
        return known->build;
    struct gpu_code code = *code_of(facts, path);
    struct release runtime = static_runtime_of(facts, file);
    known->is_taken = true;
    known->import = add_newest_import(facts, file);
    known->takes_only_ptx = takes_only_ptx(facts, file);
    known->need = (struct driver_need){runtime.count ? runtime : compiler_of(&code),
                                       .is_static = runtime.count};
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
    major = major ? major : known->need.cuda.part[0];
    if (runtime.count && (!build->runtime_path || release_compare(&runtime, &build->cuda, 2) > 0)) {
        build->cuda = runtime;
        build->runtime_path = file->path;
    } else if (major && !build->cuda.count) {
        build->cuda = release_parse(str_printf(arena, "%d", major), NULL);
    }
    known->build = build;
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
        code = *code_of(facts, call->file);
    }
    return code;
}

bool code_calls_driver(struct facts *facts, const char *path)
{
    return known_of(facts, path)->import;
}

int code_major_of(struct facts *facts, const char *path)
{
    return known_of(facts, path)->need.cuda.part[0];
}

struct list code_targets_in(struct facts *facts, const char *path)
{
    return code_targets(facts->arena, code_of(facts, path), false);
}

bool code_is_in(struct facts *facts, const char *path)
{
    return facts_file(facts, path)->state == ELF_VALID && code_of(facts, path)->parts.count;
}
