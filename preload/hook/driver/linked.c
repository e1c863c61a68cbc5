#include "hook/driver/linked.h"

#include "base/sys.h"
#include "hook/driver/wrappers.h"
#include "hook/mapped.h"
#include "hook/real.h"
#include "hook/start.h"

#include <sys/mman.h>

#if defined(__x86_64__)
#define IS_ADDRESS(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#else
#define IS_ADDRESS(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#endif

static bool needs_driver(const struct link_map *map)
{
    const char *strings = mapped_table(map, DT_STRTAB);
    for (const Elf64_Dyn *entry = map->l_ld; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            str_after(path_base(strings + entry->d_un.d_val), "libcuda.so"))
            return true;
    return false;
}

/* Where a call that is yet to be bound would go; NULL unless that is sure. */
static void *definition_of(const char *name)
{
    void *only = NULL;
    for (const struct link_map *map = objects_program(); map; map = map->l_next) {
        struct mapped_symbols tables = mapped_symbols(map);
        const Elf64_Sym *symbol = mapped_find(&tables, name);
        if (symbol && (only || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC))
            return NULL;
        only = symbol ? (void *)(map->l_addr + symbol->st_value) : only;
        if (only && start_has_object(start_peek(), map))
            break;
    }
    return only;
}

/* True if glibc has made the address read-only. It does that to whole pages only. */
static bool is_protected(const struct link_map *map, const Elf64_Ehdr *header, uintptr_t address,
                         uintptr_t page)
{
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        uintptr_t start = map->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_RELRO && address >= (start & -page) &&
            address < ((start + segments[i].p_memsz) & -page))
            return true;
    }
    return false;
}

static void wrap_slot(const struct link_map *map, void **slot, const char *name)
{
    int (*find)(const void *, Dl_info *, void *, int) = real_function(REAL_GLIBC_DLADDR1);
    uintptr_t page = start_peek()->page_size;
    /* In an object that is yet to be relocated, the slot leads nowhere. */
    const struct link_map *holder = real_map_at(*slot);
    void *real = holder == map                                     ? definition_of(name)
                 : holder && mapped_address(holder, name) == *slot ? *slot
                                                                   : NULL;
    void *wrapper = wrappers_wrap(name, real);
    Dl_info info;
    if (wrapper == real || !find || !find(slot, &info, NULL, 0) ||
        memcmp(info.dli_fbase, ELFMAG, SELFMAG) != 0)
        return;
    long first = (long)((uintptr_t)slot & -page);
    bool was_protected = is_protected(map, info.dli_fbase, (uintptr_t)slot, page);
    if (was_protected && sys_call(SYS_mprotect, first, (long)page, PROT_READ | PROT_WRITE, 0) != 0)
        return;
    *slot = wrapper;
    if (was_protected)
        sys_call(SYS_mprotect, first, (long)page, PROT_READ, 0);
}

static void wrap_table(const struct link_map *map, Elf64_Sxword table, Elf64_Sxword size)
{
    const Elf64_Rela *all = mapped_table(map, table);
    struct mapped_symbols own = mapped_symbols(map);
    size_t count =
        all && mapped_entry(map, size) ? mapped_entry(map, size)->d_un.d_val / sizeof *all : 0;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = &own.symbols[ELF64_R_SYM(all[i].r_info)];
        if (IS_ADDRESS(ELF64_R_TYPE(all[i].r_info)) && symbol->st_shndx == SHN_UNDEF &&
            wrappers_know(own.strings + symbol->st_name))
            wrap_slot(map, (void **)(map->l_addr + all[i].r_offset), own.strings + symbol->st_name);
    }
}

static void wrap_new_objects(void *unused)
{
    static uint64_t known;
    uint64_t now = 0;
    (void)unused;
    if (!objects_are_settled())
        return;
    for (const struct link_map *map = objects_program(); map; map = map->l_next)
        now = now * 31 + ((uintptr_t)map ^ map->l_addr) + (!map->l_next && real_map_at(map->l_ld));
    for (const struct link_map *map = objects_program(); map && now != known; map = map->l_next) {
        if (!needs_driver(map))
            continue;
        wrap_table(map, DT_JMPREL, DT_PLTRELSZ);
        wrap_table(map, DT_RELA, DT_RELASZ);
    }
    known = now;
}

void linked_wrap(void)
{
    with_loader_lock(wrap_new_objects, NULL);
}
