/* The log: which events to write, in which form, and where.
 *
 * Nothing here unwinds or takes a lock. Without memory, a line is dropped. */
#pragma once

#include "log/event.h"
#include "log/settings.h"

/* Call once, before anything else here. Both arguments must last. */
void log_start(const struct settings *settings, const char *program);

/* Writes a lookup if the level calls for it, and says whether it did. */
bool log_lookup(enum event_kind kind, const struct decision *decision, struct outcome outcome);

/* Writes the event whatever the level. */
void log_event(const struct event *event);

/* Writes each struct notice, unless it was written before. */
void log_notices(struct list notices);
