/* Started by the exec hook in place of a program: plans it, and becomes it. */
#include "base/handover.h"
#include "cli/cli.h"
#include "launch/start.h"

#include <errno.h>
#include <unistd.h>

static char *const *restored_environment(struct arena *arena)
{
    struct list entries = {0};
    for (char **at = environ; *at; at++) {
        const char *hidden = str_after(*at, HANDOVER_HIDDEN);
        if (!str_after(*at, HANDOVER_PROGRAM "="))
            list_add(arena, &entries, hidden ? hidden : *at);
    }
    list_add(arena, &entries, NULL);
    return (char *const *)entries.items;
}

struct planning {
    struct arena *arena;
    const char *program, *argument;
    char *const *entries;
    struct start start;
};

static void plan(void *context)
{
    struct planning *planning = context;
    struct arena *arena = planning->arena;
    struct environment *environment = environment_new(arena, planning->entries, cli_library(arena));
    environment->is_a_childs = true;
    environment->search = NULL;
    struct launcher *launcher = launcher_new(arena, environment);
    if (environment->library)
        planning->start =
            start_prepare(launcher, launch_new(launcher, planning->program, planning->argument));
}

int cli_child(struct arena *arena, int argc, char **argv)
{
    struct planning planning = {arena, environment_get(environ, HANDOVER_PROGRAM),
                                argc > 1 ? argv[1] : NULL, .entries = restored_environment(arena)};
    arena_guard(arena, plan, &planning);
    if (planning.start.refusal) {
        cli_complain(arena, "%s %s", planning.program, planning.start.refusal);
        return EXIT_CANNOT_RUN;
    }
    /* Whatever stands in the way of the plan, the program still starts. */
    if (planning.start.entries)
        execve(planning.program, argv, planning.start.entries);
    execve(planning.program, argv, planning.entries);
    cli_complain(arena, "%s: %s", planning.program, strerror(errno));
    return EXIT_CANNOT_RUN;
}
