/* The log: which events to write, in which form, and where.
 *
 * Nothing here unwinds or takes a lock. Without memory, a line is dropped. */
#pragma once

#include "cuda/decision.h"
#include "log/settings.h"

/* Call once, before anything else here. Both arguments must last. */
void log_start(const struct settings *settings, const char *program);

/* Writes the decision if the level calls for it, and says whether it did. */
bool log_decision(const char *kind, const struct decision *decision, bool predicted);

/* Writes the decision whatever the level. */
void log_event(const char *kind, const struct decision *decision, bool predicted);

/* Reports something about our own set-up, once. */
void log_notice(const char *text);
