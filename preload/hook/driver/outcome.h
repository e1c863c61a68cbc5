/* From a call of the driver to its event. Each distinct outcome is logged once in a process. */
#pragma once

#include "hook/driver/watch.h"

void outcome_note(const struct watched_call *call);

/* For a function that dlsym does not find in the driver, which holds `in_driver`. */
void outcome_note_miss(const char *name, const void *in_driver, const void *return_address);
