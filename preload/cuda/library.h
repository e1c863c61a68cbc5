/* One copy of a CUDA library on disk: what it is, of which release, and whether it is a stub. */
#pragma once

#include "cuda/catalogue.h"
#include "loader/process.h"

/* The libraries that were looked at, each read once in the life of the machine's arena. */
struct inventory {
    struct machine *machine;
    struct table libraries;
};

struct library {
    struct inventory *inventory;
    struct elf_file *file;
    const char *real;              /* its path with links resolved */
    struct libname name;           /* by its SONAME; by its file name where that says too little */
    const struct release *version; /* NULL until library_version has worked it out */
    uint32_t majors;               /* 0 until library_majors has */
};

/* Never NULL: the file may be absent, or no CUDA library, in which case name.row is NULL. */
struct library *library_at(struct inventory *inventory, const char *path);

/* The library that an object of a process is; NULL if it is not CUDA's. */
struct library *library_of(struct inventory *inventory, const struct object *object);

/* The sorted paths of the entries with CUDA names in a directory. The list is shared. */
struct list library_paths_in(struct machine *machine, const char *dir);

/* The release, as exact as the file's names, its symbols and its neighbours can tell. For the
 * driver's libraries this is the driver's version. Never NULL, but it may be unknown. */
const struct release *library_version(struct library *library);

/* What the file itself shows, or in a wheel its family's files, whatever the metadata says. */
struct release library_version_in_file(struct library *library);

/* The same as text; NULL if it is unknown. */
const char *library_version_text(struct library *library);

/* The earliest release of a library that has all these symbols; unknown if they do not tell. */
struct release library_version_with(const struct libname *name, struct list symbols);

/* The release that follows a text in the file; unknown if there is none, or the text is empty. */
struct release library_string(const struct library *library, const char *text);

/* True only on positive evidence that this is one of NVIDIA's link-time stubs. */
bool library_is_stub(struct library *library);

/* True for a libcuda or NVML that is neither NVIDIA's stub nor NVIDIA's driver: a vGPU layer,
 * ZLUDA, a test's mock. */
bool library_is_stand_in(struct library *library);

/* The CUDA majors that a file can belong to, as bits: by what it is called and what it needs. */
uint32_t library_linked_majors(const struct elf_links *links);

/* The same, with what its wheel, its contents or its neighbours tell. */
uint32_t library_majors(struct library *library);
