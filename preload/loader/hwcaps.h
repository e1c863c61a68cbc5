/* The subdirectories that glibc tries, by CPU, before each directory on its search path. */
#pragma once

#include "base/str.h"

/* The first parts of all such subdirectories. Asking the CPU is slow in a virtual machine, so
 * callers first look whether one of these exists. Spaces separate them. */
const char *hwcaps_first_parts(int glibc_minor);

/* The subdirectories that apply, best first. */
struct list hwcaps_subdirs(struct arena *arena, int glibc_minor);

/* What $PLATFORM stands for. */
const char *hwcaps_platform(int glibc_minor);
