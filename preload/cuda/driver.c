#include "cuda/driver.h"

#include "base/file.h"

#define MODULE_VERSION "/sys/module/nvidia/version"
#define PROC_DIR "/proc/driver/nvidia"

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

struct release driver_module_release(const struct machine *machine)
{
    struct arena *arena = machine->arena;
    if (machine->named_module)
        return *machine->named_module;
    const char *text = file_read(arena, MODULE_VERSION, MAX_VERSION_FILE).bytes;
    if (!text)
        text = file_read(arena, PROC_DIR "/version", MAX_VERSION_FILE).bytes;
    for (const char *at = text; at && *at; at = strchr(at + 1, ' ')) {
        struct release release = release_parse(at + (*at == ' '), NULL);
        if (release.count >= 2)
            return release.part[0] >= DRIVER_LOWEST ? release : (struct release){0};
    }
    return (struct release){0};
}

bool driver_module_is_loaded(void)
{
    return path_exists(MODULE_VERSION) || path_exists(PROC_DIR "/version");
}

bool driver_is_wsl(const struct machine *machine)
{
    return !machine->named_module && path_exists(DRIVER_WSL_DIR "/libcuda.so.1") &&
           !driver_module_is_loaded();
}

struct list driver_card_fields(struct machine *machine, const char *label)
{
    struct arena *arena = machine->arena;
    struct list cards = {0};
    if (!machine->named_module)
        listing_glob(&machine->listings, PROC_DIR, "gpus/*/information", &cards);
    for (size_t i = 0; i < cards.count; i++) {
        char *text = file_read(arena, cards.items[i], MAX_VERSION_FILE).bytes;
        char *value = text ? strstr(text, label) : NULL;
        value = value ? value + strlen(label) : str_copy(arena, "");
        while (*value == ' ' || *value == '\t')
            value++;
        cards.items[i] = *value ? str_split(arena, value, "\n").items[0] : value;
    }
    return cards;
}

const char *driver_consumer_card(struct machine *machine)
{
    struct list cards = driver_cards(machine);
    LIST_EACH (const char, model, cards)
        if (!str_glob_any("*GeForce* *TITAN*", model))
            return NULL;
    return cards.count ? cards.items[0] : NULL;
}

/* The note is JSON, with the modules' branches as in "driver":[535,570]. Without one, NVIDIA's
 * container toolkit takes any later branch. */
bool driver_serves_module(struct arena *arena, const struct elf_file *file,
                          const struct release *own, const struct release *module)
{
    const char *note = elf_note(arena, file, "NVIDIA Corporation", ELF_ANY_NOTE).bytes;
    const char *at = note ? strstr(note, "\"driver\"") : NULL;
    if (!at)
        return own->part[0] > module->part[0];
    for (; *at && *at != ']'; at++)
        if (str_is_digit(*at) && !str_is_digit(at[-1]) &&
            release_parse(at, NULL).part[0] == module->part[0])
            return true;
    return false;
}

const char *driver_for_major(int major)
{
    static const char minimum[DRIVER_NEWEST_MAJOR - 9][12] = {"410.48", "450.36.06", "525.60.13",
                                                              "580.65.06"};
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
