#pragma once

#include "exec/environment.h"

/* A struct notice for each setting and rule that the library would skip. */
struct list notices_of(struct arena *arena, const struct environment *environment);
