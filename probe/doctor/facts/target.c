#include "doctor/facts/target.h"

#include "cuda/driver.h"
#include "loader/search.h"

#define DRIVER_NAME "libcuda.so.1"

struct driver_facts target_driver_of(const struct target *target, struct inventory *inventory,
                                     struct process *process)
{
    struct found found = search_find(process, process->program, DRIVER_NAME);
    if (!search_path_of(&found))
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
    struct target target = {driver_module_is_loaded(), driver_module_release(process->arena),
                            driver_cards(inventory->machine),
                            .is_driver_cached =
                                machine_cached_path(inventory->machine, DRIVER_NAME)};
    target.driver = target_driver_of(&target, inventory, process);
    return target;
}
