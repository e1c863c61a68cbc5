/* Telling that a load is to be left to glibc, without making a plan. A wrong answer here can only
 * miss a repair. */
#pragma once

#include "hook/dl/call.h"

/* True if the same call was none of our business before. It takes no lock and no memory. */
bool filter_recalls(struct call *call);

/* For any other call. True if its files need no rule, and no CUDA library but those that are loaded
 * and were found sound; or if the same call needed no repair before, and nothing that its plan
 * looked at has changed. */
bool filter_passes(struct call *call);

/* For a call that was planned after all. It belongs under snapshot_guard. */
void filter_learn(struct call *call);
