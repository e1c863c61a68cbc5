/* The names of CUDA's files that a file holds as constants. */
#pragma once

#include "doctor/facts/facts.h"

/* Each is a whole string: a name, or a path that ends in one. Only a file that can call dlopen has
 * any. The list is shared. */
struct list strings_of(struct facts *facts, const char *path);
