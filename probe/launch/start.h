/* Getting a command ready to start with the library, and with its own dependencies repaired. */
#pragma once

#include "launch/launch.h"

struct start {
    char *const *entries; /* the command's environment; NULL if it must not be started */
    bool is_personal;     /* that holds files for this process alone, so nothing may come between */
    const char *refusal;  /* why, in words that follow the program's name; or NULL */
    const char *unusable; /* a path that LD_PRELOAD cannot hold; or NULL */
};

/* Logs the plan. Any aliases are left open, for the command to inherit. */
struct start start_prepare(struct launcher *launcher, struct launch *launch);
