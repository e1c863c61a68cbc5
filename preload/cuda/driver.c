#include "cuda/driver.h"

#include "base/file.h"

enum {
    MAX_VERSION_FILE = 65536
};

#define DEBUT(cuda, driver, names) {cuda, driver},
static const struct driver_debut debuts[] = {
#include "cuda/driver_symbols.inc"
};
#undef DEBUT

/* One line for each debut. */
#define DEBUT(cuda, driver, names) names "\n"
static const char debut_names[] =
#include "cuda/driver_symbols.inc"
    ;
#undef DEBUT

struct release driver_module_release(struct arena *arena)
{
    const char *text = file_read(arena, "/sys/module/nvidia/version", MAX_VERSION_FILE).bytes;
    if (!text)
        text = file_read(arena, "/proc/driver/nvidia/version", MAX_VERSION_FILE).bytes;
    for (const char *at = text; at && *at; at = strchr(at + 1, ' ')) {
        struct release release = release_parse(at + (*at == ' '), NULL);
        if (release.count >= 2)
            return release;
    }
    return (struct release){0};
}

const char *driver_for_major(int major)
{
    static const char minimum[][12] = {"410.48", "450.80.02", "525", "580"};
    return major >= 10 && (size_t)(major - 10) < COUNT_OF(minimum) ? minimum[major - 10] : NULL;
}

const struct driver_debut *driver_debut_of(const char *symbol)
{
    const char *name = str_after(symbol, "cu");
    if (!name)
        return NULL;
    /* The per-thread-stream forms came with the plain ones. */
    size_t length = strlen(name) - (str_glob_any("*_ptsz *_ptds", name) ? strlen("_ptsz") : 0);
    const struct driver_debut *debut = debuts;
    for (const char *at = debut_names, *end; (end = strchr(at, ' ')); at = end + 1) {
        debut += *at == '\n';
        at += *at == '\n';
        if ((size_t)(end - at) == length && memcmp(at, name, length) == 0)
            return debut;
    }
    return NULL;
}
