/* What the driver answered in a process, from the records of its set-up calls. */
#pragma once

#include "formats/label.h"
#include "log/call.h"

#include <jansson.h>

struct call_history {
    const char *program;
    struct list failures;           /* struct call_event; a later success takes one back */
    struct list misses;             /* the same, for functions that the driver lacks */
    struct list made_up_for;        /* the failures to load code, after which other code did load */
    const struct call_event *start; /* the last, whatever came of it; or NULL */
    const struct call_event *context; /* the last that was made; or NULL */
    bool has_code;                    /* the driver has taken some */
    bool ends_on_a_miss;
    const struct process_label *label; /* or NULL */
};

/* For a record, or for the field "call" of the probe's. */
struct call_event *call_read(struct arena *arena, const json_t *record);

void call_history_add(struct arena *arena, struct call_history *history,
                      const struct call_event *call);

static inline bool call_history_has_started(const struct call_history *history)
{
    return history->context || history->has_code || (history->start && !history->start->code);
}
