/* The libraries in a tree that are there to be tried, and need not load. */
#pragma once

#include "doctor/facts/simulation.h"

/* The sorted paths, less builds for other CUDA releases and plugins for add-ons that are not
 * installed. Notes those as skipped. `host` may be NULL. */
struct list optional_leave_out(struct facts *facts, const char *host, struct list paths);

/* True if the file's package has other files, and does not itself require the add-on. */
bool optional_is_plugin(struct facts *facts, const char *path, const struct catalogue_row *add_on);
