/* The hosts on which a job has got a driver. A host without one is at fault only beside those. */
#include "doctor/driver/driver.h"

/* Logs with no job and no ranks may be of any number of runs. */
static const char *key_of(const struct facts *facts, const struct process_label *label)
{
    return label && label->host && label->program && (label->job || label->rank || facts->command)
               ? str_printf(facts->arena, "%s\n%s", label->job ? label->job : "", label->program)
               : NULL;
}

void driver_note_working(struct facts *facts, const struct process_label *label)
{
    const char *key = key_of(facts, label);
    if (!key)
        return;
    table_first_time(facts->arena, &facts->driver->working_hosts, key);
    table_first_time(facts->arena, &facts->driver->working_hosts,
                     str_printf(facts->arena, "%s\n%s", key, label->host));
}

struct list driver_odd_ones(const struct facts *facts, struct list labels)
{
    const struct table *working = &facts->driver->working_hosts;
    struct list odd = {0};
    LIST_EACH (const struct process_label, label, labels) {
        const char *key = key_of(facts, label);
        if (key && table_get(working, key) &&
            !table_get(working, str_printf(facts->arena, "%s\n%s", key, label->host)))
            list_add(facts->arena, &odd, label);
    }
    return odd;
}
