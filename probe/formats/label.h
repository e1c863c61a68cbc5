/* What tells a user which process is meant. */
#pragma once

/* Any pointer may be NULL. */
struct process_label {
    const char *program; /* a path for a process on paper, and a name for one in a log */
    const char *module;  /* the environment module that it is taken to be started under */
    const char *host, *rank, *job;
    long pid; /* 0 on paper */
};
