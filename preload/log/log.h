/* The log: which events to write, in which form, and where.
 *
 * Nothing here unwinds or takes a lock. Without memory, a line is dropped. */
#pragma once

#include "log/event.h"
#include "log/settings.h"

/* Call once, as the process starts: it notes which file standard error is, with one system call.
 * Both arguments must last. */
void log_start(const struct settings *settings, const char *program);

/* Ties a relative log file to the present working directory, as the host may move on. */
void log_note_directory(void);

/* What log_lookup is to say of the process; NULL if it says nothing. This one may unwind. */
const struct event_process *log_describe(const struct process *process);

/* Writes a lookup if the level or the trace calls for it, and says whether it did. `process` may be
 * NULL. */
bool log_lookup(enum event_kind kind, const struct decision *decision, struct outcome outcome,
                const struct event_process *process);

/* Adds the event to the trace, if there is one. */
void log_trace(const struct event *event);

/* Writes the event whatever the level. */
void log_event(const struct event *event);

/* Writes each struct notice, unless it was written before. */
void log_notices(struct list notices);
