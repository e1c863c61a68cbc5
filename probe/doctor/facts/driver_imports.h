/* The functions of libcuda that a file calls, against the libcuda that it is linked with. */
#pragma once

#include "doctor/facts/facts.h"
#include "doctor/facts/linkline.h"

struct driver_imports {
    const char *path;       /* NULL for what a linker has called undefined */
    struct link_line *link; /* or NULL */
    struct library *driver;
    struct list lacking;
    const char *stub; /* a libcuda that has them all; or NULL */
};

/* The directories that the linker searches: those of -L, LIBRARY_PATH, then the system's. In all of
 * these, `link` may be NULL, for the linker's own search path. */
struct list driver_imports_link_dirs(struct facts *facts, const struct link_line *link);

/* Both add to the facts only if something is lacking. */
void driver_imports_of_file(struct facts *facts, const char *path, struct link_line *link);
void driver_imports_undefined(struct facts *facts, struct link_line *link, struct list symbols);
