/* From a command and an environment to the process that would start. `run`, the exec hook and
 * the doctor all work from this model, so they cannot disagree. */
#pragma once

#include "exec/environment.h"
#include "loader/program.h"
#include "policy/plan.h"

/* What all launches in one environment share. */
struct launcher {
    struct arena *arena;
    const struct environment *environment;
    struct machine machine;
    struct table other_machines; /* by the path of their loader */
    struct inventory inventory;
    struct memo memo;
    struct list notices; /* struct notice, for the limits that searches met */
};

struct launch {
    struct launcher *launcher;
    const char *command; /* the file that is executed; NULL for an unknown host */
    const char *argument;
    struct program program;
    enum obstacle obstacle;
    struct list preloaded;    /* the struct object that the loader adds behind the program */
    struct resolver resolver; /* its process holds the program and those */
};

struct launcher *launcher_new(struct arena *arena, const struct environment *environment);

/* `command` is a path. `argument` is the command's first, or NULL. */
struct launch *launch_new(struct launcher *launcher, const char *command, const char *argument);

/* Loads the program's dependencies into the launch's process. Call it once. */
struct plan launch_plan(struct launch *launch);
