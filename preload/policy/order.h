/* Which files to load ahead of a library, so that its repaired dependencies are met. */
#pragma once

#include "policy/step.h"

/* The paths, dependencies first. */
struct list schedule_preloads(struct process *process, struct object *root, struct list steps);
