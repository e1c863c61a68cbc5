/* One event as a line of text or of JSON; see libcudaresolve(7) for the fields. */
#pragma once

#include "base/buf.h"
#include "cuda/decision.h"

struct event {
    const char *kind; /* "dlopen", "needed", "dlsym", "notice" and so on */
    const struct decision *decision;
    bool predicted; /* the outcome is the model's, not an observed one */
    bool observing; /* a change is only reported */
    bool candidates;
};

struct event_source {
    const char *host;
    const char *program;
    const char *rank;
    long pid;
};

void event_as_text(struct buf *line, const struct event *event);
void event_as_json(struct buf *line, const struct event *event, const struct event_source *source);
