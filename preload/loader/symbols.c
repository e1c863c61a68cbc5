#include "loader/symbols.h"

enum {
    FEW_NAMES = 4,
    MAX_CHAIN = 65536,
    MAX_IMPORTS = 1024 * 1024,
    MAX_IMPORT_BYTES = 64 * 1024 * 1024,
    MAX_VERSION_NAME = 256,
    MAX_VERSIONS = 1024
};

struct gnu_header {
    uint32_t buckets, first_hashed, bloom_words, bloom_shift;
};

uint32_t symbols_gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

uint32_t symbols_sysv_hash(const char *name)
{
    uint32_t hash = 0;
    for (; *name; name++) {
        hash = (hash << 4) + (unsigned char)*name;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

static uint32_t word(struct reader *reader, uint64_t table, uint64_t index)
{
    uint32_t value;
    reader_get(reader, table + index * sizeof value, &value, sizeof value);
    return value;
}

static bool get_symbol(struct reader *reader, const struct elf_file *file, uint64_t index,
                       Elf64_Sym *symbol)
{
    return reader_get(reader, file->symbols + index * sizeof *symbol, symbol, sizeof *symbol);
}

static bool is_definition(struct reader *reader, const struct elf_file *file, uint64_t index,
                          const char *name, Elf64_Sym *symbol)
{
    return get_symbol(reader, file, index, symbol) && symbol->st_shndx != SHN_UNDEF &&
           reader_string_equals(reader, file->strings + symbol->st_name, name);
}

/* Reads the table's header, and returns the offset of its buckets. */
static uint64_t gnu_buckets(struct reader *reader, const struct elf_file *file,
                            struct gnu_header *header)
{
    reader_get(reader, file->gnu_hash, header, sizeof *header);
    return file->gnu_hash + sizeof *header + header->bloom_words * sizeof(uint64_t);
}

static bool find_gnu(struct reader *reader, const struct elf_file *file, const char *name,
                     Elf64_Sym *symbol)
{
    struct gnu_header header;
    uint64_t buckets = gnu_buckets(reader, file, &header);
    uint32_t hash = symbols_gnu_hash(name);
    uint64_t index = header.buckets ? word(reader, buckets, hash % header.buckets) : 0;
    if (!index || index < header.first_hashed)
        return false;
    for (int step = 0; step < MAX_CHAIN; step++, index++) {
        uint32_t link = word(reader, buckets, header.buckets + index - header.first_hashed);
        if ((link | 1) == (hash | 1) && is_definition(reader, file, index, name, symbol))
            return true;
        if ((link & 1) || !link)
            break;
    }
    return false;
}

static bool find_sysv(struct reader *reader, const struct elf_file *file, const char *name,
                      Elf64_Sym *symbol)
{
    uint64_t buckets = word(reader, file->sysv_hash, 0);
    uint64_t index =
        buckets ? word(reader, file->sysv_hash, 2 + symbols_sysv_hash(name) % buckets) : 0;
    for (int step = 0; index && step < MAX_CHAIN; step++) {
        if (is_definition(reader, file, index, name, symbol))
            return true;
        index = word(reader, file->sysv_hash, 2 + buckets + index);
    }
    return false;
}

static bool find(struct reader *reader, const struct elf_file *file, const char *name,
                 Elf64_Sym *symbol)
{
    if (file->gnu_hash)
        return find_gnu(reader, file, name, symbol);
    return file->sysv_hash && find_sysv(reader, file, name, symbol);
}

struct list symbols_lacking(struct arena *arena, const struct elf_file *file, struct list names)
{
    struct list lacking = {0};
    struct reader reader;
    Elf64_Sym symbol;
    if (file->is_placeholder)
        return lacking;
    if (!names.count || file->state != ELF_VALID)
        return names;
    (names.count > FEW_NAMES ? reader_open_for_tables : reader_open)(&reader, arena, file->path,
                                                                     file->id.size);
    LIST_EACH (const char, name, names)
        if (!find(&reader, file, name, &symbol))
            list_add(arena, &lacking, name);
    reader_close(&reader);
    return lacking;
}

bool symbols_defines(struct arena *arena, const struct elf_file *file, const char *name)
{
    void *item = (void *)name;
    return symbols_lacking(arena, file, (struct list){&item, 1, 1}).count == 0;
}

uint32_t symbols_read_word(struct arena *arena, const struct elf_file *file, const char *name)
{
    struct reader reader;
    Elf64_Sym symbol;
    uint32_t value = 0;
    if (file->state != ELF_VALID)
        return 0;
    reader_open(&reader, arena, file->path, file->id.size);
    if (find(&reader, file, name, &symbol) && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
        elf_offset(file, symbol.st_value))
        value = word(&reader, elf_offset(file, symbol.st_value), 0);
    reader_close(&reader);
    return value;
}

/* How many entries at the start of the symbol table can be imports. A GNU hash table puts them
 * before the hashed symbols, unless it is empty: then only the section headers tell. */
static uint64_t import_bound(struct reader *reader, const struct elf_file *file)
{
    if (file->gnu_hash) {
        struct gnu_header header;
        uint64_t buckets = gnu_buckets(reader, file, &header);
        if (header.buckets > 1 || word(reader, buckets, 0))
            return header.first_hashed;
    }
    if (file->sysv_hash)
        return word(reader, file->sysv_hash, 1);
    Elf64_Shdr section;
    for (uint64_t i = 0; i < file->header.e_shnum; i++)
        if (reader_get(reader, file->header.e_shoff + i * sizeof section, &section,
                       sizeof section) &&
            section.sh_type == SHT_DYNSYM)
            return section.sh_size / sizeof(Elf64_Sym);
    return 0;
}

static const char *version_name(struct reader *reader, const struct elf_file *file,
                                const Elf64_Vernaux *version)
{
    char last = 0;
    uint64_t at = file->strings + version->vna_name;
    for (uint64_t i = 0; i < MAX_VERSION_NAME && reader_get(reader, at + i, &last, 1) && last;)
        i++;
    return last || (version->vna_flags & VER_FLG_WEAK) ? NULL : reader_string(reader, at);
}

/* Fills `needs`, by version index, with each needed version and the file that it comes from. */
static void read_versions(struct reader *reader, const struct elf_file *file,
                          struct symbol_import *needs)
{
    Elf64_Verneed need;
    Elf64_Vernaux version;
    int budget = MAX_VERSIONS;
    for (uint64_t at = file->versions_needed;
         at && budget-- > 0 && reader_get(reader, at, &need, sizeof need);
         at = need.vn_next ? at + need.vn_next : 0) {
        const char *library = reader_string(reader, file->strings + need.vn_file);
        if (library && strlen(library) > READER_BLOCK)
            return;
        for (uint64_t aux = at + need.vn_aux;
             aux && budget-- > 0 && reader_get(reader, aux, &version, sizeof version);
             aux = version.vna_next ? aux + version.vna_next : 0)
            if (version.vna_other < MAX_VERSIONS)
                needs[version.vna_other] = (struct symbol_import){
                    .library = library, .version = version_name(reader, file, &version)};
    }
}

static int compare_offsets(const void *a, const void *b)
{
    const struct symbol_import *x = a, *y = b;
    return (x->name_offset > y->name_offset) - (x->name_offset < y->name_offset);
}

/* The names are read in the order in which they lie in the file. */
static void read_imports(struct reader *reader, struct elf_file *file, struct symbol_import *needs)
{
    uint64_t bound = import_bound(reader, file);
    struct list imports = {0};
    size_t bytes = 0;
    Elf64_Sym symbol;
    for (uint64_t i = 1; i < bound && i < MAX_IMPORTS && get_symbol(reader, file, i, &symbol);
         i++) {
        if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL)
            continue;
        uint16_t version = 0;
        if (file->versions)
            reader_get(reader, file->versions + i * sizeof version, &version, sizeof version);
        struct symbol_import *import =
            ARENA_COPY(reader->arena, needs[version < MAX_VERSIONS ? version : 0]);
        import->name_offset = symbol.st_name;
        list_add(reader->arena, &imports, import);
    }
    list_sort(imports, compare_offsets);
    LIST_EACH (struct symbol_import, import, imports) {
        import->name = reader_string(reader, file->strings + import->name_offset);
        if (!import->name || (bytes += strlen(import->name)) > MAX_IMPORT_BYTES)
            return;
        list_add(reader->arena, &file->imports, import);
    }
}

struct list symbols_imported(struct arena *arena, struct elf_file *file)
{
    if (file->imports_read || file->state != ELF_VALID || !file->symbols)
        return file->imports;
    file->imports_read = true;
    size_t size = MAX_VERSIONS * sizeof(struct symbol_import);
    struct symbol_import *needs = memset(arena_borrow(arena, size), 0, size);
    struct reader reader;
    reader_open_for_tables(&reader, arena, file->path, file->id.size);
    read_versions(&reader, file, needs);
    read_imports(&reader, file, needs);
    reader_close(&reader);
    arena_give_back(arena, needs);
    return file->imports;
}

struct list symbols_versions_defined(struct arena *arena, const struct elf_file *file)
{
    struct list names = {0};
    struct reader reader;
    Elf64_Verdef version;
    Elf64_Verdaux aux;
    if (file->state != ELF_VALID || !file->versions_defined)
        return names;
    reader_open(&reader, arena, file->path, file->id.size);
    int budget = MAX_VERSIONS;
    for (uint64_t at = file->versions_defined;
         at && budget-- > 0 && reader_get(&reader, at, &version, sizeof version) &&
         reader_get(&reader, at + version.vd_aux, &aux, sizeof aux);
         at = version.vd_next ? at + version.vd_next : 0) {
        const char *name = reader_string(&reader, file->strings + aux.vda_name);
        if (name && strlen(name) < READER_BLOCK && !(version.vd_flags & VER_FLG_BASE))
            list_add(arena, &names, name);
    }
    reader_close(&reader);
    return names;
}

size_t symbols_least_exports(struct arena *arena, const struct elf_file *file)
{
    struct reader reader;
    struct gnu_header header = {0};
    uint32_t count = 0;
    reader_open(&reader, arena, file->path, file->id.size);
    if (file->gnu_hash) {
        /* Each bucket holds the index of its first symbol. */
        uint64_t buckets = gnu_buckets(&reader, file, &header);
        for (uint32_t i = 0; i < header.buckets && i < MAX_CHAIN; i++)
            if (word(&reader, buckets, i) > header.first_hashed + count)
                count = word(&reader, buckets, i) - header.first_hashed;
    } else if (file->sysv_hash) {
        count = word(&reader, file->sysv_hash, 1);
    }
    reader_close(&reader);
    return count;
}
