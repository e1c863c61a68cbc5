/* Writing a file so that a reader sees the old one or the whole new one. */
#pragma once

#include "base/str.h"

/* The file keeps its mode. Returns false, with errno set and the old file as it was, on failure. */
bool replace_file(struct arena *arena, const char *path, const char *text);
