/* The CUDA runtime that nvcc links into a file, unless it is told not to. */
#pragma once

#include "base/release.h"
#include "loader/elf.h"

/* Its release, or at times the one before; unknown if the file has none. This reads all of the
 * file's constants. */
struct release runtime_linked_into(struct arena *arena, const struct elf_file *file);
