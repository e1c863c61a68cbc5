/* Getting a program ready to start with the library, and with its own dependencies repaired. */
#pragma once

#include "exec/launch.h"
#include "lock/pins.h"
#include "log/log.h"

struct preparation {
    char *const *entries; /* the program's environment; NULL if it must not be started */
    bool is_personal;     /* that holds files for this process alone, so nothing may come between */
    const char *refusal;  /* why it must not, in words that follow the program's name; or NULL */
    const char *unusable; /* or else a path that LD_PRELOAD cannot hold */
    struct list aliases;  /* struct generated, for the program to inherit */

    struct launch *launch;
    struct pins pins;
    struct list notices; /* of the lock */
    struct plan plan;
    struct list files; /* to preload, in order */
    const struct event_process *described;
};

const struct preparation *prepare_program(struct launch *launch);

/* Logs the plan and any refusal, as the program's own. Never unwinds. */
void prepare_log(const struct preparation *preparation, struct log *log);

/* For a program that did not start. */
void prepare_abandon(const struct preparation *preparation);
