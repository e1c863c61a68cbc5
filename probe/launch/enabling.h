/* A .pth file that makes an environment's Python start again, with the library. */
#pragma once

#include "base/str.h"

/* Where it lies in a site-packages directory. Python reads such files in the order of their names.
 */
const char *enabling_file(struct arena *arena, const char *site);

bool enabling_is_on(struct arena *arena, const char *site);

/* `command` is the path of bin/cudaresolve. Once that is gone, the file does nothing. */
const char *enabling_text(struct arena *arena, const char *library, const char *command);
