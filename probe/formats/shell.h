/* Words as a POSIX shell takes them. */
#pragma once

#include "base/str.h"

/* The string as one word. */
const char *shell_quote(struct arena *arena, const char *string);

/* The words as a command line. */
const char *shell_command(struct arena *arena, struct list words);

/* The text with a backslash before each of these characters. NULL counts as empty. */
const char *shell_escape(struct arena *arena, const char *text, const char *special);
