/* What the subcommands of cudaresolve share. They run under arena_guard, and return exit statuses.
 */
#pragma once

#include "base/str.h"

enum {
    EXIT_FOUND = 1,
    EXIT_USAGE = 2,
    EXIT_OURS = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

int cli_run(struct arena *arena, int argc, char **argv);
int cli_child(struct arena *arena, int argc, char **argv);
int cli_doctor(struct arena *arena, int argc, char **argv);
int cli_report(struct arena *arena, int argc, char **argv);

/* Writes one line to standard error. */
void cli_complain(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* A file of the tree that this program is installed in, such as "lib/x"; NULL if it is not there.
 */
const char *cli_installed(struct arena *arena, const char *name);
const char *cli_library(struct arena *arena);
