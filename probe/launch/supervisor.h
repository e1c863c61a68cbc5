/* Waiting for a command without coming between it and signals, job control or its terminal. */
#pragma once

struct supervised {
    int status; /* as from waitpid; -1, with errno set, if no process could be made */
    int signal; /* one that was meant for this process too, and ended the command; or 0 */
};

/* Runs start(context) in a child. `words` and `scratch` are as in launch/witness.h. Signals stay
 * blocked afterwards, so that a second Ctrl-C does not cost the report. */
struct supervised supervisor_run(int (*start)(void *), void *context, char **words,
                                 const char *scratch);

/* Ends this process by the signal, unless that is 0. A shell leaves a loop only for that. */
void supervisor_end_by(int signal);
