/* Python's layouts: the site-packages trees in use, and the wheels in them. */
#pragma once

#include "cuda/catalogue.h"
#include "policy/resolver.h"

/* The site-packages directory that holds a path; or NULL. */
const char *python_site_of(struct arena *arena, const char *path);

/* The trees that the process draws on, nearest to the requester first. */
struct list python_sites(struct resolver *resolver, const struct object *requester);

/* The directories in a tree where wheels keep libraries. */
struct list python_library_dirs(struct resolver *resolver, const char *site);

/* True if a wheel put the file there, together with the rest of its release. */
bool python_in_wheel(const char *path);

struct python_wheel {
    struct release release; /* unknown unless exactly one installed wheel can own the file */
    int cuda_major;         /* from a -cuNN in its name, or 0 */
};

/* What the tree's metadata says of a library in one of NVIDIA's wheels. */
struct python_wheel python_wheel_of(struct resolver *resolver, const char *path,
                                    const struct libname *name);
