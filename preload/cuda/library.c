#include "cuda/library.h"

#include "base/file.h"
#include "loader/symbols.h"
#include "places/python.h"

#define DRIVER_MARK "nvidia-application-profiles-"
#define STUB_MARK "stub version of"

/* A stub returns errors and at most prints; a driver, or a shim for one, calls one of these. */
#define DRIVER_IMPORTS "ioctl dlopen dlsym dlvsym syscall socket connect mmap*"
#define SYSTEM_LIBRARIES                                                                           \
    "libc.so* libm.so* libdl.so* librt.so* libpthread.so* libgcc_s.* libstdc++.* ld-*"

enum {
    MAX_STUB_SIZE = 4 * 1024 * 1024,
    MAX_MARKED_STUB_SIZE = 256 * 1024,
    LOWEST_DRIVER = 100,
    HIGHEST_MINOR = 15
};

/* cuDNN's wheels put no minor release in any name, but some parts export it in a variable. */
static const struct {
    char stem[20];
    char symbol[28];
} cudnn_variables[] = {
    {"libcudnn_graph", "cudnn_graph_version"},
    {"libcudnn_ops", "cudnn_ops_infer_version"},
    {"libcudnn_adv", "cudnn_adv_infer_version"},
    {"libcudnn_ops_infer", "cudnn_ops_infer_version"},
};

struct copy *copy_at(struct resolver *resolver, const char *path)
{
    struct copy *copy = table_get(&resolver->copies, path);
    if (copy)
        return copy;
    copy = ARENA_NEW(resolver->arena, struct copy);
    copy->file = machine_file(resolver->process->machine, path);
    copy->real = path_real(resolver->arena, path);
    copy->real = copy->real ? copy->real : path;
    const char *names[] = {copy->file->links.soname, copy->real, path};
    for (size_t i = 0; i < COUNT_OF(names) && !(copy->name.row && copy->name.version.count); i++) {
        struct libname name = catalogue_name(names[i] ? names[i] : "");
        if (name.row && (!copy->name.row || str_equal(name.stem, copy->name.stem)))
            copy->name = name;
    }
    table_put(resolver->arena, &resolver->copies, path, copy);
    return copy;
}

struct copy *copy_of(struct resolver *resolver, const struct object *object)
{
    const char *soname = object->links.soname;
    if (!catalogue_knows(object->path) && !(soname && catalogue_knows(soname)))
        return NULL;
    struct copy *copy = copy_at(resolver, object->path);
    return copy->name.row ? copy : NULL;
}

static bool read_driver_mark(void *context, const char *match, uint64_t offset)
{
    struct release *release = context;
    (void)offset;
    *release = release_parse(match + strlen(DRIVER_MARK), NULL);
    return release->count > 0;
}

static struct release driver_release(struct resolver *resolver, const struct copy *copy)
{
    struct release release = catalogue_name(copy->real).version;
    if (release.part[0] >= LOWEST_DRIVER)
        return release;
    release = (struct release){0};
    if (catalogue_is(&copy->name, ROW_LEAD))
        file_search(resolver->arena, copy->real, DRIVER_MARK, read_driver_mark, &release);
    return release;
}

static struct release cudnn_release(struct resolver *resolver, const struct copy *copy)
{
    for (size_t i = 0; i < COUNT_OF(cudnn_variables); i++) {
        if (!str_equal(copy->name.stem, cudnn_variables[i].stem))
            continue;
        unsigned value = symbols_read_word(resolver->arena, copy->file, cudnn_variables[i].symbol);
        /* One byte each for major, minor and patch. */
        if (value >> 16 && value >> 16 == (unsigned)copy->name.version.part[0])
            return release_parse(str_printf(resolver->arena, "%u.%u.%u", value >> 16,
                                            value >> 8 & 0xff, value & 0xff),
                                 NULL);
    }
    return (struct release){0};
}

static struct release jitlink_release(struct resolver *resolver, const struct copy *copy)
{
    struct arena *arena = resolver->arena;
    int major = copy->name.version.part[0];
    for (int minor = HIGHEST_MINOR; minor >= 0; minor--)
        if (symbols_defines(arena, copy->file,
                            str_printf(arena, "__nvJitLinkComplete_%d_%d", major, minor)))
            return release_parse(str_printf(arena, "%d.%d", major, minor), NULL);
    return (struct release){0};
}

static struct release own_release(struct resolver *resolver, const struct copy *copy)
{
    const struct release *declared = &copy->name.version;
    struct release release = catalogue_name(copy->real).version;
    /* The SONAME of the builtins is exact, and outranks whatever the file is called. */
    int agreed = catalogue_is(&copy->name, ROW_BUILTINS) ? 2 : declared->part[0] > 1;
    if (release.count > declared->count && release_compare(&release, declared, agreed) == 0)
        return release;
    release = catalogue_is(&copy->name, ROW_JITLINK) ? jitlink_release(resolver, copy)
                                                     : cudnn_release(resolver, copy);
    if (!release.count && !catalogue_is(&copy->name, ROW_BUILTINS))
        release = python_wheel_of(resolver, copy->real, &copy->name).release;
    return release.count ? release : *declared;
}

/* A wheel's directory holds one release of a family, so any member there can speak for it. */
static struct release neighbours_release(struct resolver *resolver, const struct copy *copy)
{
    struct list paths = resolver_libraries_in(resolver, path_dir(resolver->arena, copy->real));
    LIST_EACH (const char, path, paths) {
        struct libname name = catalogue_name(path);
        if (name.row->family != copy->name.row->family ||
            release_compare(&name.version, &copy->name.version, 1) != 0)
            continue;
        struct release release = own_release(resolver, copy_at(resolver, path));
        if (release.count > 1)
            return release;
    }
    return copy->release;
}

const struct release *copy_release(struct resolver *resolver, struct copy *copy)
{
    if (copy->release_known || !copy->name.row)
        return &copy->release;
    copy->release_known = true;
    if (catalogue_is(&copy->name, ROW_DRIVER)) {
        copy->release = driver_release(resolver, copy);
    } else {
        copy->release = own_release(resolver, copy);
        if (copy->release.count < 2 && copy->name.row->family && python_in_wheel(copy->real))
            copy->release = neighbours_release(resolver, copy);
    }
    return &copy->release;
}

const char *copy_release_text(struct resolver *resolver, struct copy *copy)
{
    return copy_release(resolver, copy)->count ? copy->release.text : NULL;
}

static bool can_reach_a_gpu(struct resolver *resolver, const struct copy *copy)
{
    struct list imports = symbols_imported(resolver->arena, copy->file);
    LIST_EACH (const struct symbol_import, import, imports)
        if (str_glob_any(DRIVER_IMPORTS, import->name))
            return true;
    LIST_EACH (const char, name, copy->file->links.needed)
        if (!str_glob_any(SYSTEM_LIBRARIES, name))
            return true;
    return false;
}

bool copy_is_stub(struct resolver *resolver, const struct copy *copy)
{
    const struct elf_file *file = copy->file;
    if (!elf_is_library(file) || file->size > MAX_STUB_SIZE)
        return false;
    if (str_equal(path_base(path_dir(resolver->arena, copy->real)), "stubs"))
        return true;
    if (file->size <= MAX_MARKED_STUB_SIZE &&
        file_search(resolver->arena, file->path, STUB_MARK, NULL, NULL))
        return true;
    return catalogue_is(&copy->name, ROW_KERNEL) && !can_reach_a_gpu(resolver, copy) &&
           !driver_release(resolver, copy).count;
}

static uint32_t narrow(uint32_t majors, uint32_t evidence)
{
    return majors & evidence ? majors & evidence : majors;
}

uint32_t copy_link_majors(const struct elf_links *links)
{
    struct libname name = catalogue_name(links->soname ? links->soname : "");
    uint32_t majors = catalogue_majors(&name);
    LIST_EACH (const char, needed, links->needed) {
        name = catalogue_name(needed);
        majors = narrow(majors, catalogue_majors(&name));
    }
    return majors;
}

uint32_t copy_majors(struct resolver *resolver, const struct copy *copy)
{
    uint32_t majors = narrow(catalogue_majors(&copy->name), copy_link_majors(&copy->file->links));
    if (catalogue_only_major(majors))
        return majors;
    const char *dir = strstr(copy->real, "/nvidia/cu");
    int major = dir ? release_parse(dir + strlen("/nvidia/cu"), NULL).part[0] : 0;
    if (!major)
        major = python_wheel_of(resolver, copy->real, &copy->name).cuda_major;
    return major > 0 && major < 32 ? narrow(majors, 1U << major) : majors;
}
