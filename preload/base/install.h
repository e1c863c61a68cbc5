/* How the parts of an installed tree find each other.
 *
 * The library is in PREFIX/lib, unless `make install` was given another LIBDIR. Then two files hold
 * the relative paths between them: PREFIX/share/cudaresolve/libdir and LIBDIR/cudaresolve.prefix.
 */
#pragma once

#include "base/str.h"

/* The path of the library in a prefix. It may not exist. */
const char *install_library(struct arena *arena, const char *prefix);

/* The path of a file such as "bin/cudaresolve" in the library's prefix. It may not exist. */
const char *install_file(struct arena *arena, const char *library, const char *name);
