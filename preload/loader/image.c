#include "loader/image.h"

#include "loader/elf.h"
#include "loader/symbols.h"

/* Any run path keeps the program's DT_RPATH out of the search for what is listed by name. */
#define NO_RUN_PATH "/nonexistent"

/* Without this note, loading the object would turn shadow stacks off, or fail. */
#if defined(__x86_64__)
#define FEATURES 0xc0000002, 4, 3
#else
#define FEATURES 0xc0000000, 4, 7
#endif

enum {
    LARGEST_PAGE = 65536,
    SEGMENT_PROPERTY = 0x6474e553, /* PT_GNU_PROPERTY, which old headers lack */
    NOTE_PROPERTY = 5,
    FIXED_ENTRIES = 11
};

/* The dynamic section, the version definitions and the strings follow this. */
struct head {
    Elf64_Ehdr header;
    Elf64_Phdr segments[5];
    struct {
        Elf64_Nhdr header;
        char name[4];
        uint32_t words[4];
    } note;
    Elf64_Sym null_symbol;
    uint32_t hash[4];
    Elf64_Half null_version[4];
};

struct definition {
    Elf64_Verdef version;
    Elf64_Verdaux name;
};

struct image {
    struct buf dynamic, definitions, strings;
};

static uint32_t add_string(struct image *image, const char *string)
{
    size_t offset = image->strings.length;
    buf_add_bytes(&image->strings, string, strlen(string) + 1);
    return (uint32_t)offset;
}

static void add_entry(struct image *image, int64_t tag, uint64_t value)
{
    buf_add_bytes(&image->dynamic, (const char *)&(Elf64_Dyn){tag, {value}}, sizeof(Elf64_Dyn));
}

/* The first definition is the object's own name. */
static void add_definitions(struct image *image, const char *soname, struct list versions)
{
    for (size_t i = 0; versions.count && i <= versions.count; i++) {
        const char *name = i ? versions.items[i - 1] : soname;
        struct definition definition = {
            .version = {.vd_version = VER_DEF_CURRENT,
                        .vd_flags = i ? 0 : VER_FLG_BASE,
                        .vd_ndx = (Elf64_Half)(i + 1),
                        .vd_cnt = 1,
                        .vd_hash = symbols_sysv_hash(name),
                        .vd_aux = sizeof(Elf64_Verdef),
                        .vd_next = i < versions.count ? sizeof definition : 0},
            .name.vda_name = add_string(image, name)};
        buf_add_bytes(&image->definitions, (const char *)&definition, sizeof definition);
    }
}

static void add_tables(struct image *image, size_t dynamic_size, size_t versions)
{
    size_t definitions = sizeof(struct head) + dynamic_size;
    add_entry(image, DT_HASH, offsetof(struct head, hash));
    add_entry(image, DT_SYMTAB, offsetof(struct head, null_symbol));
    add_entry(image, DT_SYMENT, sizeof(Elf64_Sym));
    add_entry(image, DT_STRTAB, definitions + image->definitions.length);
    add_entry(image, DT_STRSZ, image->strings.length);
    if (versions) {
        add_entry(image, DT_VERSYM, offsetof(struct head, null_version));
        add_entry(image, DT_VERDEF, definitions);
        add_entry(image, DT_VERDEFNUM, versions + 1);
    }
    while (image->dynamic.length < dynamic_size && !image->dynamic.failed)
        add_entry(image, DT_NULL, 0);
}

static Elf64_Phdr segment(uint32_t type, size_t offset, size_t size, size_t alignment)
{
    return (Elf64_Phdr){type, PF_R | PF_W, offset, offset, offset, size, size, alignment};
}

static void fill_head(struct head *head, size_t dynamic_size, size_t size)
{
    *head = (struct head){.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                                 ELFDATA2LSB, EV_CURRENT},
                                     .e_type = ET_DYN,
                                     .e_machine = ELF_HOST_MACHINE,
                                     .e_version = EV_CURRENT,
                                     .e_phoff = offsetof(struct head, segments),
                                     .e_ehsize = sizeof(Elf64_Ehdr),
                                     .e_phentsize = sizeof(Elf64_Phdr),
                                     .e_phnum = COUNT_OF(head->segments),
                                     .e_shentsize = sizeof(Elf64_Shdr)},
                          .note = {{4, sizeof head->note.words, NOTE_PROPERTY}, "GNU", {FEATURES}},
                          .hash = {1, 1}};
    head->segments[0] = segment(PT_LOAD, 0, size, LARGEST_PAGE);
    head->segments[1] = segment(PT_DYNAMIC, sizeof *head, dynamic_size, 8);
    head->segments[2] = segment(PT_NOTE, offsetof(struct head, note), sizeof head->note, 8);
    head->segments[3] =
        segment(SEGMENT_PROPERTY, offsetof(struct head, note), sizeof head->note, 8);
    head->segments[4] = segment(PT_GNU_STACK, 0, 0, 16);
}

struct buf image_build(struct arena *arena, const char *soname, struct list needed,
                       struct list versions)
{
    struct buf out = {.arena = arena};
    struct image image = {out, out, out};
    struct head *head = ARENA_NEW(arena, struct head);
    size_t dynamic_size = (needed.count + FIXED_ENTRIES) * sizeof(Elf64_Dyn);
    add_string(&image, "");
    add_string(&image, IMAGE_MARK);
    LIST_EACH (const char, name, needed)
        add_entry(&image, DT_NEEDED, add_string(&image, name));
    add_entry(&image, DT_RUNPATH, add_string(&image, NO_RUN_PATH));
    if (soname) {
        add_entry(&image, DT_SONAME, add_string(&image, soname));
        add_definitions(&image, soname, versions);
    }
    add_tables(&image, dynamic_size, versions.count);
    fill_head(head, dynamic_size,
              sizeof *head + dynamic_size + image.definitions.length + image.strings.length);
    buf_add_bytes(&out, (const char *)head, sizeof *head);
    struct buf *parts[] = {&image.dynamic, &image.definitions, &image.strings};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buf_add_bytes(&out, buf_finish(parts[i]), parts[i]->length);
    buf_finish(&out);
    return out;
}
