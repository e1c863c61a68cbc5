#include "policy/majors.h"

void majors_add(struct majors *majors, uint32_t bits, const char *witness)
{
    int major = catalogue_only_major(bits);
    if (major && !majors->bits)
        *majors = (struct majors){.witness = witness, .first = major};
    majors->bits |= major ? bits : 0;
}

struct majors majors_of(struct resolver *resolver, struct list objects, size_t first, size_t end)
{
    struct majors majors = {0};
    for (size_t i = first; i < end; i++) {
        const struct object *object = objects.items[i];
        struct library *library = library_of(resolver->inventory, object);
        if (library)
            majors_add(&majors, library_majors(library), object->path);
    }
    return majors;
}
