/* Words as a POSIX shell takes them. */
#pragma once

#include "base/str.h"

/* The string as one word. */
const char *shell_quote(struct arena *arena, const char *string);

/* The words as a command line. */
const char *shell_command(struct arena *arena, struct list words);
