#include "doctor/facts/archive.h"

#include "base/file.h"
#include "base/table.h"
#include "cuda/catalogue.h"
#include "log/words.h"

#include <ar.h>
#include <stdlib.h>

#define FATBIN_MAGIC "\x50\xed\x55\xba"
#define THIN_MAGIC "!<thin>\n"

enum {
    FATBIN_PTX = 1,
    MAX_FATBIN_ENTRIES = 1024,
    MAX_SYMBOLS = 50 * 1000 * 1000
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t compressed_size, options;
    uint16_t isa_minor, isa_major;
};

struct scan {
    struct reader reader;
    const char *patterns;
    struct list undefined;
    struct table seen, defined;
    uint64_t budget;
    struct release release;
};

static void read_symbols(struct scan *scan, uint64_t start, const Elf64_Shdr *table,
                         const Elf64_Shdr *strings)
{
    struct reader *reader = &scan->reader;
    Elf64_Sym symbol;
    for (uint64_t at = 0; at < table->sh_size && scan->budget &&
                          reader_get(reader, start + table->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol, scan->budget--) {
        char name[96] = "";
        uint64_t offset = start + strings->sh_offset + symbol.st_name;
        uint64_t room = offset < reader->size ? reader->size - offset : 0;
        if (ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL)
            continue;
        reader_get(reader, offset, name, room < sizeof name ? room : sizeof name - 1);
        if (!str_glob_any(scan->patterns, name))
            continue;
        if (symbol.st_shndx != SHN_UNDEF)
            table_first_time(reader->arena, &scan->defined, name);
        else if (table_first_time(reader->arena, &scan->seen, name))
            list_add(reader->arena, &scan->undefined, str_copy(reader->arena, name));
    }
}

/* Members that are not 64-bit ELF are passed over. Returns false for a damaged one. */
static bool read_object(struct scan *scan, uint64_t start)
{
    Elf64_Ehdr header;
    Elf64_Shdr table, strings;
    if (!reader_get(&scan->reader, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return true;
    uint64_t sections = start + header.e_shoff;
    for (uint64_t i = 0; i < header.e_shnum && scan->budget; i++, scan->budget--) {
        if (!reader_get(&scan->reader, sections + i * sizeof table, &table, sizeof table))
            return false;
        if (table.sh_type != SHT_SYMTAB)
            continue;
        if (!reader_get(&scan->reader, sections + table.sh_link * sizeof strings, &strings,
                        sizeof strings))
            return false;
        read_symbols(scan, start, &table, &strings);
        break;
    }
    return true;
}

static const char *read_members(struct scan *scan)
{
    struct ar_hdr header;
    for (uint64_t at = SARMAG; at < scan->reader.size;) {
        char digits[sizeof header.ar_size + 1] = "";
        if (!reader_get(&scan->reader, at, &header, sizeof header) ||
            memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0)
            return "the archive is truncated or damaged";
        uint64_t size = strtoul(memcpy(digits, header.ar_size, sizeof header.ar_size), NULL, 10);
        at += sizeof header;
        if (size > scan->reader.size - at || !read_object(scan, at))
            return "the archive is truncated or damaged";
        at += size + size % 2;
    }
    return NULL;
}

struct archive archive_read(struct arena *arena, const char *path)
{
    const struct elf_file *file = elf_read(arena, path);
    struct scan scan = {.patterns = catalogue_name("libcuda.so").row->symbols,
                        .budget = MAX_SYMBOLS};
    struct archive archive = {0};
    char magic[SARMAG];
    if (file->state != ELF_NOT_ELF && file->state != ELF_VALID)
        return (struct archive){.problem = words_elf_problem(file)};
    reader_open(&scan.reader, arena, path, file->id.size);
    reader_get(&scan.reader, 0, magic, sizeof magic);
    archive.is_archive =
        memcmp(magic, ARMAG, SARMAG) == 0 || memcmp(magic, THIN_MAGIC, SARMAG) == 0;
    if (memcmp(magic, ARMAG, SARMAG) == 0)
        archive.problem = read_members(&scan);
    else if (archive.is_archive)
        archive.problem = "it is a thin archive; name its objects instead";
    else if (!read_object(&scan, 0))
        archive.problem = "its sections are truncated or damaged";
    if (!scan.budget)
        archive.problem = "it is over the limit of 50 million symbols";
    reader_close(&scan.reader);
    archive.defined = scan.defined;
    LIST_EACH (const char, name, scan.undefined)
        if (!table_get(&scan.defined, name))
            list_add(arena, &archive.undefined, name);
    return archive;
}

static struct release release_of_isa(struct arena *arena, int major, int minor)
{
    /* PTX 6.3 came with CUDA 10.0, and 8.5 served both 12.5 and 12.6. */
    int cuda_minor = major == 6 ? minor - 3 : major == 8 && minor > 5 ? minor + 1 : minor;
    if (major < 6 || major > 30 || cuda_minor < 0)
        return (struct release){0};
    return release_parse(str_printf(arena, "%d.%d", major + 4, cuda_minor), NULL);
}

static bool read_fatbin(void *context, const char *match, uint64_t offset)
{
    struct scan *scan = context;
    struct fatbin_header header;
    struct fatbin_entry entry;
    memcpy(&header, match, sizeof header);
    uint64_t at = 0;
    for (int i = 0;
         header.version == 1 && i < MAX_FATBIN_ENTRIES && at < header.size &&
         reader_get(&scan->reader, offset + header.header_size + at, &entry, sizeof entry);
         i++) {
        if (entry.kind == FATBIN_PTX) {
            scan->release = release_of_isa(scan->reader.arena, entry.isa_major, entry.isa_minor);
            return scan->release.count > 0;
        }
        if (!entry.header_size)
            break;
        at += entry.header_size + entry.size;
    }
    return false;
}

struct release archive_cuda_release(struct arena *arena, const char *path)
{
    struct scan scan = {0};
    reader_open(&scan.reader, arena, path, elf_read(arena, path)->id.size);
    file_search(arena, path, FATBIN_MAGIC, read_fatbin, &scan);
    reader_close(&scan.reader);
    return scan.release;
}
