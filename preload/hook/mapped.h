/* The tables of a loaded object, read in place. This takes no lock. */
#pragma once

#include "base/arena.h"

#include <link.h>

/* An entry of the dynamic section, and the address that it gives; or NULL. */
const Elf64_Dyn *mapped_entry(const struct link_map *map, Elf64_Sxword tag);
const void *mapped_table(const struct link_map *map, Elf64_Sxword tag);

struct mapped_symbols {
    const Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Half *versions;
    const uint32_t *gnu, *sysv;
};

struct mapped_symbols mapped_symbols(const struct link_map *map);

/* How many entries `symbols` has. */
size_t mapped_symbol_count(const struct mapped_symbols *tables);

/* The object's own definition of a name; or NULL. */
const Elf64_Sym *mapped_find(const struct mapped_symbols *tables, const char *name);

/* The address of that definition; or NULL. */
void *mapped_address(const struct link_map *map, const char *name);

/* The real path of a loaded object; or NULL. Unlike readlink, which would tell the program's, these
 * system calls are ones that glibc's loader makes too. */
const char *mapped_path(struct arena *arena, const struct link_map *map);
