/* Asking a Python host where it imports from. */
#pragma once

#include "loader/process.h"

/* The absolute entries of sys.path. None unless this thread holds the interpreter's lock, as it
 * does in an import and in ctypes.CDLL. Runs no Python code. */
struct list interpreter_path(struct process *process);
