/* The symbols that an ELF file imports and defines. */
#pragma once

#include "loader/elf.h"

struct symbol_import {
    const char *name;
    const char *library; /* the file that its version names; NULL if it has no version */
    const char *version; /* NULL if it has none, or can do without it */
    uint32_t name_offset;
};

/* The undefined symbols that are not weak, as struct symbol_import. */
struct list symbols_imported(struct arena *arena, struct elf_file *file);

/* Those of the names that the file does not export. */
struct list symbols_lacking(struct arena *arena, const struct elf_file *file, struct list names);

bool symbols_defines(struct arena *arena, const struct elf_file *file, const char *name);

/* The initial value of an exported 32-bit variable; 0 if there is none. */
uint32_t symbols_read_word(struct arena *arena, const struct elf_file *file, const char *name);

/* The names of the symbol versions that the file defines, less its own name. */
struct list symbols_versions_defined(struct arena *arena, const struct elf_file *file);

/* A lower bound on how many symbols the file exports. */
size_t symbols_least_exports(struct arena *arena, const struct elf_file *file);

uint32_t symbols_gnu_hash(const char *name);
uint32_t symbols_sysv_hash(const char *name);
