/* Telling the lookup that mattered from harmless probing, by what the process did around it. */
#pragma once

#include "doctor/evidence/journal.h"

/* SEVERITY_NOTE for one that did no harm. The visit has a fault or an error. */
enum severity weight_of(struct doctor *doctor, const struct journal_process *process,
                        const struct journal_visit *visit, enum ending ending);

/* True if the process made no lookup of another library after this. */
bool weight_was_last(const struct journal_process *process, const struct journal_visit *visit);

/* True if the process got the library after all, by this name or another. */
bool weight_was_answered(const struct journal_process *process, const struct journal_visit *visit);
