#include "places/drivers.h"

#include "cuda/driver.h"
#include "places/prefix.h"

#define MULTIARCH "/usr/lib/" ELF_HOST_NAME "-linux-gnu"

static const char driver_dirs[][48] = {
    DRIVER_WSL_DIR,              /* WSL */
    "/run/opengl-driver/lib",    /* NixOS */
    "/usr/local/nvidia/lib64",   /* container runtimes */
    "/usr/local/nvidia/lib",     /* likewise */
    "/.singularity.d/libs",      /* Apptainer */
    MULTIARCH "/nvidia/current", /* Debian's alternatives */
    MULTIARCH "/nvidia",         /* likewise */
    "/usr/lib64/nvidia",         /* Fedora */
    "/usr/lib64-nvidia",         /* Colab */
    MULTIARCH "/tegra",          /* Jetson */
};

void drivers_roots(const struct place_query *query, struct list *roots)
{
    struct list dirs = {0};
    for (size_t i = 0; i < COUNT_OF(driver_dirs); i++)
        list_add(query->arena, &dirs, driver_dirs[i]);
    root_add(query->arena, roots, ROOT_DIRS, NULL, dirs);
}

void drivers_compat_roots(const struct place_query *query, struct list *roots)
{
    LIST_EACH_OF (const char, toolkit, prefix_toolkits(query)) {
        struct list dirs = {0};
        query_glob(query, toolkit, "compat cuda-compat", &dirs);
        root_add(query->arena, roots, ROOT_DIRS, toolkit, dirs);
    }
}
