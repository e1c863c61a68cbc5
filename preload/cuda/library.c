#include "cuda/library.h"

#include "cuda/wheel.h"
#include "loader/symbols.h"

#define STUB_MARK "stub version of"

/* A stub returns errors and at most prints; a driver, or a shim for one, calls one of these. */
#define DRIVER_IMPORTS "ioctl dlopen dlsym dlvsym syscall socket connect mmap*"
#define SYSTEM_LIBRARIES                                                                           \
    "libc.so* libm.so* libdl.so* librt.so* libpthread.so* libgcc_s.* libstdc++.* ld-*"

enum {
    MAX_STUB_SIZE = 4 * 1024 * 1024,
    MAX_MARKED_STUB_SIZE = 256 * 1024
};

struct library *library_at(struct inventory *inventory, const char *path)
{
    struct arena *arena = inventory->machine->arena;
    struct library *library = table_get(&inventory->libraries, path);
    if (library)
        return library;
    const char *real = path_real(arena, path);
    library = ARENA_NEW(arena, struct library);
    library->inventory = inventory;
    library->file = machine_file(inventory->machine, path);
    library->real = real ? real : path;
    const char *names[] = {library->file->links.soname, library->real, path};
    struct libname *own = &library->name;
    for (size_t i = 0; i < COUNT_OF(names) && !(own->row && own->version.count); i++) {
        struct libname name = catalogue_name(names[i] ? names[i] : "");
        if (name.row && (!own->row || str_equal(name.stem, own->stem)))
            *own = name;
    }
    table_put(arena, &inventory->libraries, path, library);
    return library;
}

struct library *library_of(struct inventory *inventory, const struct object *object)
{
    const char *soname = object->links.soname;
    if (!catalogue_knows(object->path) && !(soname && catalogue_knows(soname)))
        return NULL;
    struct library *library = library_at(inventory, object->path);
    return library->name.row ? library : NULL;
}

static bool has_cuda_name(const char *pattern, const char *name)
{
    (void)pattern;
    return catalogue_knows(name);
}

struct list library_paths_in(struct machine *machine, const char *dir)
{
    return listing_filtered(&machine->listings, dir, has_cuda_name, "CUDA names");
}

static bool can_reach_a_gpu(struct arena *arena, struct elf_file *file)
{
    struct list imports = symbols_imported(arena, file);
    LIST_EACH (const struct symbol_import, import, imports)
        if (str_glob_any(DRIVER_IMPORTS, import->name))
            return true;
    LIST_EACH (const char, name, file->links.needed)
        if (!str_glob_any(SYSTEM_LIBRARIES, name))
            return true;
    return false;
}

bool library_is_stub(struct library *library)
{
    struct arena *arena = library->inventory->machine->arena;
    struct elf_file *file = library->file;
    if (!elf_is_library(file) || file->id.size > MAX_STUB_SIZE)
        return false;
    if (str_equal(path_base(path_dir(arena, library->real)), "stubs"))
        return true;
    if (file->id.size <= MAX_MARKED_STUB_SIZE &&
        file_search(arena, file->path, STUB_MARK, NULL, NULL))
        return true;
    return catalogue_is(&library->name, ROW_KERNEL) && !can_reach_a_gpu(arena, file) &&
           !library_version(library)->count;
}

static uint32_t narrow(uint32_t majors, uint32_t evidence)
{
    return majors & evidence ? majors & evidence : majors;
}

uint32_t library_linked_majors(const struct elf_links *links)
{
    struct libname name = catalogue_name(links->soname ? links->soname : "");
    uint32_t majors = catalogue_majors(&name);
    LIST_EACH (const char, needed, links->needed) {
        name = catalogue_name(needed);
        majors = narrow(majors, catalogue_majors(&name));
    }
    return majors;
}

uint32_t library_majors(const struct library *library)
{
    uint32_t majors =
        narrow(catalogue_majors(&library->name), library_linked_majors(&library->file->links));
    if (catalogue_only_major(majors))
        return majors;
    const char *dir = strstr(library->real, "/nvidia/cu");
    int major = dir ? release_parse(dir + strlen("/nvidia/cu"), NULL).part[0] : 0;
    if (!major)
        major = wheel_of(library->inventory->machine, library->real, &library->name).cuda_major;
    return major > 0 && major < 32 ? narrow(majors, 1U << major) : majors;
}
