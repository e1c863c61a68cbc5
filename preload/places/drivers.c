#include "places/drivers.h"

#define MULTIARCH "/usr/lib/" ELF_HOST_NAME "-linux-gnu"

static const char driver_dirs[][48] = {
    "/usr/lib/wsl/lib",          /* WSL */
    "/run/opengl-driver/lib",    /* NixOS */
    "/usr/local/nvidia/lib64",   /* container runtimes */
    "/usr/local/nvidia/lib",     /* likewise */
    "/.singularity.d/libs",      /* Apptainer */
    MULTIARCH "/nvidia/current", /* Debian's alternatives */
    MULTIARCH "/nvidia",         /* likewise */
    "/usr/lib64/nvidia",         /* Fedora */
};

void drivers_roots(const struct place_query *query, struct list *roots)
{
    struct list dirs = {0};
    for (size_t i = 0; i < COUNT_OF(driver_dirs); i++)
        list_add(query->arena, &dirs, driver_dirs[i]);
    root_add(query->arena, roots, ROOT_DIRS, NULL, dirs);
}
