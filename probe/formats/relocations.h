/* The imports that the loader has to bind. */
#pragma once

#include "loader/elf.h"

/* Those of the names that a relocation of the file uses; all, if it has no section headers. The
 * loader never looks for another, such as a mark that a compiler leaves. */
struct list relocations_using(struct arena *arena, const struct elf_file *file, struct list names);
