#include "formats/relocations.h"

#include "base/table.h"

static void add_names(struct reader *reader, const struct elf_file *file, const Elf64_Shdr *section,
                      struct table *used)
{
    Elf64_Rela relocation;
    Elf64_Sym symbol;
    uint64_t last = 0;
    for (uint64_t at = 0; at < section->sh_size && reader_get(reader, section->sh_offset + at,
                                                              &relocation, sizeof relocation);
         at += sizeof relocation) {
        uint64_t index = ELF64_R_SYM(relocation.r_info);
        if (!index || index == last ||
            !reader_get(reader, file->symbols + index * sizeof symbol, &symbol, sizeof symbol))
            continue;
        last = index;
        const char *name = symbol.st_shndx == SHN_UNDEF
                               ? reader_string(reader, file->strings + symbol.st_name)
                               : NULL;
        if (name)
            table_first_time(reader->arena, used, name);
    }
}

struct list relocations_using(struct arena *arena, const struct elf_file *file, struct list names)
{
    struct table used = {0};
    struct list kept = {0};
    struct reader reader;
    Elf64_Shdr section;
    bool has_relocations = false;
    if (!names.count)
        return names;
    reader_open_for_tables(&reader, arena, file->path, file->id.size);
    for (uint64_t i = 0; i < file->header.e_shnum; i++) {
        if (!reader_get(&reader, file->header.e_shoff + i * sizeof section, &section,
                        sizeof section) ||
            section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC))
            continue;
        has_relocations = true;
        add_names(&reader, file, &section, &used);
    }
    reader_close(&reader);
    LIST_EACH (const char, name, names)
        if (!has_relocations || table_get(&used, name))
            list_add(arena, &kept, name);
    return kept;
}
