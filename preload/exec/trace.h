/* Asking a program's own loader what it would load, as ldd does. The program itself is not run. */
#pragma once

#include "exec/launch.h"

struct trace {
    struct table paths;     /* by needed name; "" for one that is not found */
    const char *first;      /* the path of the first library; or NULL */
    struct list complaints; /* its other lines: missing versions and undefined symbols */
};

/* NULL if the loader cannot be asked. With `relocate`, it also binds the symbols that it would bind
 * at start-up. */
struct trace *trace_run(const struct launch *launch, char *const *entries, bool relocate);

/* Has the launch's plan take the trace's word over the model's. */
void trace_attach(struct trace *trace, struct launch *launch);

/* If the process has audit modules, has its plans ask them before a lookup counts as faulty. They
 * run in a trace, with these entries. */
void trace_watch_auditors(struct process *process, char *const *entries);
