/* Whether a system call may end the process. */
#pragma once

#include "base/arena.h"

/* True if this thread has a seccomp filter, or may have. Makes only the loader's system calls. */
bool seccomp_is_on(struct arena *arena);
