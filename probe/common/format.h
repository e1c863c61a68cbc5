#pragma once

#include "base/str.h"

/* Such as "1 process" or "2 processes". */
const char *str_counted(struct arena *arena, size_t count, const char *noun);
