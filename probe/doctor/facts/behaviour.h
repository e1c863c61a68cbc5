/* What a real process did around a lookup, which tells one that mattered from harmless probing. */
#pragma once

#include "doctor/facts/journal.h"
#include "doctor/facts/lookups.h"

/* As enum trait. The visit has a fault or an error. */
uint64_t behaviour_around(struct facts *facts, const struct journal_process *process,
                          const struct journal_visit *visit);
