/* The receiving end of base/handover.h. */
#pragma once

#include <stdbool.h>

/* Leaves the initial environment, and so /proc/PID/environ, as the program's parent meant it. With
 * `may_move`, nothing points into its strings yet. */
void handover_finish(char **environment, bool may_move);
