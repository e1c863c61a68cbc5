/* The CUDA libraries that came with the program. It is too late to repair them, but not to tell. */
#include "base/handover.h"
#include "exec/environment.h"
#include "hook/dl/snapshot.h"
#include "hook/driver/watch.h"
#include "hook/mapped.h"
#include "hook/objects.h"
#include "lock/record.h"
#include "policy/plan.h"

#include <errno.h>
#include <unistd.h>

struct arrival {
    struct arena arena;
    const struct start *start;
    bool tells;
    char *const *arguments;
    struct list lookups;
    const struct event_process *described;
};

static void judge(void *context)
{
    struct arrival *arrival = context;
    struct snapshot *snapshot = snapshot_take(&arrival->arena, arrival->start, NULL, false);
    if (!snapshot)
        return;
    process_roll_back(snapshot->resolver.process, snapshot->initial_count);
    snapshot->resolver.process->oracle = NULL;
    if (arrival->start->settings.record)
        record_start(arrival->start->log, snapshot->resolver.process,
                     &(struct record_start){
                         arrival->start->arguments[0], arrival->start->executed, arrival->arguments,
                         environ ? environment_get(environ, "PWD") : NULL, snapshot->preloads});
    if (!arrival->tells)
        return;
    arrival->described = log_describe(&arrival->start->settings, snapshot->resolver.process);
    arrival->lookups = plan_at_start(&snapshot->resolver);
}

static void judge_guarded(void *context)
{
    struct arrival *arrival = context;
    snapshot_guard(&arrival->arena, judge, arrival);
}

static bool has_cuda(const struct start *start)
{
    for (const struct link_map *map = start->last_object; map; map = map->l_prev)
        if (catalogue_knows(map->l_name))
            return true;
    return false;
}

/* libc starts that by itself. The command that it runs is planned. */
static bool is_shell_of_system(const struct start *start)
{
    return start->settings.exec && str_equal(start->executed, "/bin/sh") &&
           str_equal(start->arguments[1], "-c");
}

__attribute__((constructor)) static void tell_what_came(int count, char **arguments)
{
    static const struct notice unchecked = {
        "CUDARESOLVE_STRICT", "the program's own dependencies were loaded before the library",
        "only 'cudaresolve run' checks those"};
    const struct start *start = start_peek();
    if (start && start->settings.strict && !is_shell_of_system(start) &&
        !handover_parts(start->variables.value[VARIABLE_LD_PRELOAD]).lasting)
        log_notices(start->log, (struct list){(void *[]){(void *)&unchecked}, 1, 1});
    if (start && start->settings.calls)
        watch_drivers(NULL);
    if (start && start->settings.calls && mapped_address(objects_program(), "__gmon_start__"))
        log_unwatched(start->log, start->executed,
                      "it is built for gprof, which hides its constructors' calls");
    /* After a handover, the launcher has told already. */
    bool tells = start && settings_load_level(&start->settings) != LOG_OFF &&
                 !handover_parts(start->variables.value[VARIABLE_LD_PRELOAD]).lasting &&
                 has_cuda(start);
    if (!tells && !(start && start->settings.record))
        return;
    int errno_before = errno;
    struct arrival arrival = {.start = start_get(), .tells = tells, count ? arguments : NULL};
    /* A program without libdl loads nothing meanwhile. */
    if (!with_loader_lock(judge_guarded, &arrival))
        judge_guarded(&arrival);
    LIST_EACH (const struct lookup, lookup, arrival.lookups)
        log_lookup(start->log, EVENT_NEEDED, &lookup->decision,
                   (struct outcome){.result = RESULT_TOO_LATE}, arrival.described);
    arena_release(&arrival.arena);
    errno = errno_before;
}
