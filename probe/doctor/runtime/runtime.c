#include "doctor/runtime/runtime.h"

#include "base/file.h"
#include "common/cause.h"
#include "doctor/driver/driver.h"
#include "doctor/loading/loading.h"
#include "doctor/text/text.h"
#include "formats/journal.h"
#include "knowledge/runtime.h"
#include "system/door.h"

static struct run_variable setting_of(const struct facts *facts, const char *name,
                                      const char *value)
{
    return (struct run_variable){name, value,
                                 .is_inherited = str_equal(value, facts_variable(facts, name))};
}

static struct list interface_names(struct arena *arena)
{
    struct list names = {0};
    LIST_EACH_OF (const char, line, small_file_lines(arena, "/proc/net/dev")) {
        line += strspn(line, " ");
        if (strchr(line, ':'))
            list_add(arena, &names, str_slice(arena, line, strcspn(line, ":")));
    }
    return names;
}

static void note_switches(struct facts *facts, const struct run *run)
{
    const struct switch_row *row;
    for (size_t i = 0; run->recorded && (row = runtime_switch(i)); i++) {
        struct run_variable setting = setting_of(facts, variable_rows[row->variable].name,
                                                 run->recorded->variables.value[row->variable]);
        LIST_EACH (const struct run_open, open, run->opens)
            if (setting.value && str_glob_any(row->values, setting.value) &&
                str_glob_any(row->paths, open->name))
                setting.title = row->title;
        if (setting.title)
            LIST_ADD_COPY(facts->arena, &facts->runtime->switches, setting);
    }
}

void runtime_examine(struct facts *facts)
{
    struct runtime_facts *runtime = facts->runtime;
    const struct call_event *context = NULL;
    bool asks_nvidia_smi = false;
    LIST_EACH (const struct run, run, facts->loading->runs)
        note_switches(facts, run);
    /* The output may come from a container, or another host. */
    if (facts->coverage.unwatched.count && !facts->driver->histories.count)
        return;
    LIST_EACH (const struct sign, sign, facts->text->signs)
        if (facts_has_failed(facts) && !runtime->signs[sign->sense.topic] &&
            (sign->severity == SEVERITY_ERROR || sign->sense.rank == RANK_OWN_FAULT))
            runtime->signs[sign->sense.topic] = sign;
    LIST_EACH (const struct call_history, history, facts->driver->histories) {
        runtime->start = history->start ? history->start : runtime->start;
        context = history->context ? history->context : context;
        LIST_EACH (const struct call_event, call, history->failures) {
            enum topic_of_error topic = cause_of(facts->arena, call).topic;
            asks_nvidia_smi |= topic == ABOUT_GPU_COUNT || topic == ABOUT_GPU_MEMORY;
            context = call->step == CALL_CONTEXT ? call : context;
        }
    }
    if (asks_nvidia_smi ||
        (runtime->start && (runtime->signs[ABOUT_GPU_COUNT] || runtime->signs[ABOUT_GPU_MEMORY])))
        runtime->gpus = gpu_use_read(facts, runtime->start, context);
    if (runtime->signs[ABOUT_INTERFACE]) {
        const char *name = "NCCL_SOCKET_IFNAME";
        runtime->interface =
            setting_of(facts, name,
                       runtime->start ? surroundings_get(runtime->start->variables, name)
                                      : facts_variable(facts, name));
        runtime->interfaces = interface_names(facts->arena);
    }
    if (runtime->signs[ABOUT_SHARED_MEMORY]) {
        struct statvfs volume = door_volume("/dev/shm");
        runtime->shared_size = volume.f_blocks * volume.f_frsize;
        runtime->shared_free = volume.f_bavail * volume.f_frsize;
    }
    runtime->cache = caches_examine(facts);
    runtime->setting = settings_at_fault(facts);
}

static bool remains(const struct facts *facts, const struct run_variable *setting)
{
    return !setting->is_inherited ||
           str_equal(setting->value, facts_variable(facts, setting->name));
}

void runtime_rerun(struct facts *facts, const struct facts *before)
{
    struct runtime_facts *runtime = facts->runtime;
    const struct cache_fault *cache = &before->runtime->cache;
    const char *moved = cache->variable ? facts_variable(facts, cache->variable) : NULL;
    if (!moved || str_equal(moved, facts_variable(before, cache->variable)) ||
        caches_obstacle(facts->arena, moved))
        runtime->cache = *cache;
    if (remains(facts, &before->runtime->setting.variable))
        runtime->setting = before->runtime->setting;
    if (remains(facts, &before->runtime->interface))
        runtime->interface = before->runtime->interface;
    LIST_EACH (const struct run_variable, setting, before->runtime->switches)
        if (remains(facts, setting))
            list_add(facts->arena, &runtime->switches, setting);
}
