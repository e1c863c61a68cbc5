/* The value of --since. */
#pragma once

#include <time.h>

/* For such as "7d", "36h" or "2026-01-31 08:00", in local time; -1 if it is none of those. */
time_t period_start(const char *text, time_t now);
