/* A process that passes one stream of a command's output on, and keeps an excerpt of it. It lives
 * until the last writer has gone, so a server that outlives the command keeps its output. */
#pragma once

#include "formats/excerpt.h"
#include "launch/terminal.h"

#include <signal.h>

struct relay {
    pid_t pid; /* 0 or -1 if there is none */
    int socket;
};

struct stream {
    int source, destination;
    struct excerpt *excerpt;   /* in shared memory */
    struct terminal *terminal; /* if it is between two terminals; or NULL */
    bool is_pipe;              /* the destination */
    long began;                /* in milliseconds */
    size_t total;              /* bytes so far */
    bool was_small;            /* what came last */
};

/* Each has the relay pass on what has been written so far. */
enum relay_request {
    RELAY_FLUSH = 1,
    RELAY_FINISH,            /* and leave the excerpt and the keys alone from then on */
    RELAY_FINISH_AFTER_CRASH /* and restore the terminal's modes too */
};

struct relay relay_start(struct stream stream);

/* Waits until that is done. A reader may never read, so it gives up after a moment if it is not
 * `patient`, or if a signal tells this process to end. */
void relay_ask(struct relay relay, enum relay_request request, bool patient);

bool relay_is_told_to_end(const sigset_t *signals);
