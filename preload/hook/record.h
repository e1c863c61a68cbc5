/* The raw material of a lock: a line for each load, which `cudaresolve lock` reads afterwards.
 *
 * Its fields, escaped as a lock's: needed, opened or started, the program, its tree, its
 * LD_LIBRARY_PATH, the requester, the name, and the file if there is one. For a start, those two
 * are the first argument and the path that was executed. */
#pragma once

#include "hook/snapshot.h"
#include "policy/plan.h"

/* The objects that the program started with. */
void record_start(const struct start *start, struct snapshot *snapshot, char *const *arguments);

/* What a plan will load, or else what it misses. */
void record_plan(const struct start *start, struct snapshot *snapshot, const struct plan *plan);
