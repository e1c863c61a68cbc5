#include "doctor/facts/target.h"

#include "cuda/driver.h"
#include "doctor/facts/releases.h"
#include "loader/search.h"

#define DRIVER_NAME "libcuda.so.1"

struct driver_facts target_driver_of(const struct target *target, struct inventory *inventory,
                                     struct process *process)
{
    struct found found = search_find(process, process->program, DRIVER_NAME);
    if (!search_path_of(&found) || target->is_named)
        return (struct driver_facts){0};
    struct library *library = library_at(inventory, search_path_of(&found));
    const struct release *own = library_version(library);
    /* One that is sure to be refused is the fault of a lookup. */
    struct driver_facts driver = {
        library,
        .awaits_reboot = release_compare(own, &target->module, 3) > 0 &&
                         !strstr(library->real, "compat") &&
                         !driver_consumer_card(inventory->machine) &&
                         driver_serves_module(process->arena, library->file, own, &target->module)};
    LIST_EACH_OF (const struct found, copy,
                  driver.awaits_reboot ? search_all(process, process->program, DRIVER_NAME)
                                       : (struct list){0}) {
        const struct release *release = library_version(library_at(inventory, copy->file->path));
        driver.has_match |= release->count && release_compare(release, &target->module, 3) == 0;
    }
    return driver;
}

struct target target_of_this_machine(struct inventory *inventory, struct process *process)
{
    struct arena *arena = process->arena;
    struct target target = {.has_module = driver_module_is_loaded(),
                            driver_module_release(arena),
                            .is_driver_cached =
                                machine_cached_path(inventory->machine, DRIVER_NAME)};
    LIST_EACH_OF (const char, model, driver_cards(inventory->machine))
        list_add(arena, &target.gpus, ARENA_COPY(arena, ((struct gpu){.name = model})));
    target.driver = target_driver_of(&target, inventory, process);
    target.release = target.driver.library && library_version(target.driver.library)->count
                         ? *library_version(target.driver.library)
                         : target.module;
    target.cuda = releases_cuda_of_driver(target.release);
    return target;
}

/* Such as sm_86, 8.6 or 86; a GPU runs the code of all its forms, so an "a" or an "f" may follow.
 */
static int arch_of(const char *word)
{
    const char *rest;
    const char *digits = str_glob_any("[sS][mM]_* compute_*", word) ? strchr(word, '_') + 1
                         : str_after(word, "sm")                    ? word + 2
                                                                    : word;
    struct release number = release_parse(digits, &rest);
    int arch = number.count == 1 ? number.part[0]
               : number.count == 2 && number.part[1] < 10 && number.part[0] < 100
                   ? number.part[0] * 10 + number.part[1]
                   : 0;
    return (!*rest || str_glob("[af]", rest)) && arch >= 20 && arch < 200 ? arch : 0;
}

const char *target_name_gpus(struct arena *arena, struct target *target, const char *text)
{
    target->is_named = true;
    LIST_EACH_OF (const char, word, str_split(arena, text, ",; ")) {
        bool is_new = *word;
        if (*word && !arch_of(word))
            return str_printf(arena,
                              "'%s' is no architecture, such as sm_86 or 8.6; 'nvidia-smi "
                              "--query-gpu=compute_cap --format=csv' gives it",
                              word);
        LIST_EACH (const struct gpu, gpu, target->gpus)
            is_new &= gpu->arch != arch_of(word);
        if (is_new)
            list_add(arena, &target->gpus,
                     ARENA_COPY(arena, ((struct gpu){.arch = arch_of(word)})));
    }
    return target->gpus.count ? NULL : "it takes architectures, such as sm_86 or 8.6";
}

const char *target_name_driver(struct arena *arena, struct target *target, const char *text)
{
    const char *rest;
    target->is_named = true;
    target->release = release_parse(text, &rest);
    target->cuda = releases_cuda_of_driver(target->release);
    if (!*rest && target->release.part[0] >= DRIVER_LOWEST &&
        target->release.part[0] < 10 * DRIVER_LOWEST)
        return NULL;
    return str_printf(
        arena, "'%s' is no driver's version, such as 535 or 535.183.01; nvidia-smi gives it", text);
}

void target_take_start(struct target *target, const struct call_event *start)
{
    target->start = start;
    target->gpus = start->gpus.count ? start->gpus : target->gpus;
    target->cuda = start->cuda ? releases_of_number(start->cuda) : target->cuda;
    target->only_ptx = str_equal(surroundings_get(start->variables, "CUDA_FORCE_PTX_JIT"), "1");
}

bool target_has_architectures(const struct target *target)
{
    return target->gpus.count && ((const struct gpu *)target->gpus.items[0])->arch;
}
