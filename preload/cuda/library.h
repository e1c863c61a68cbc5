/* One copy of a CUDA library on disk: what it is, of which release, and whether it is a stub. */
#pragma once

#include "cuda/catalogue.h"
#include "policy/resolver.h"

struct copy {
    struct elf_file *file;
    const char *real;    /* its path with links resolved */
    struct libname name; /* by its SONAME; by its file name where that says too little */
    struct release release;
    bool release_known;
};

struct copy *copy_at(struct resolver *resolver, const char *path);

/* The copy that a loaded object is; NULL if it is no CUDA library. */
struct copy *copy_of(struct resolver *resolver, const struct object *object);

/* As exact as the file's names, its symbols and its neighbours can tell. For the driver's
 * libraries this is the driver's version. */
const struct release *copy_release(struct resolver *resolver, struct copy *copy);

/* The release as text; NULL if it is unknown. */
const char *copy_release_text(struct resolver *resolver, struct copy *copy);

bool copy_is_stub(struct resolver *resolver, const struct copy *copy);

/* The CUDA majors that a file can belong to, by what it is called and what it needs. */
uint32_t copy_link_majors(const struct elf_links *links);
uint32_t copy_majors(struct resolver *resolver, const struct copy *copy);
