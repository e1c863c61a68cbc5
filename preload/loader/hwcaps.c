#include "loader/hwcaps.h"

#include "base/path.h"

#include <stdatomic.h>

enum {
    GLIBC_NAMED_PLATFORMS = 26, /* haswell and avx512_1 appear */
    GLIBC_LEVELS = 33,          /* glibc-hwcaps appears */
    GLIBC_NO_LEGACY = 37,       /* tls and the rest are gone */
};

#if defined(__x86_64__)

#include <cpuid.h>

#define LEGACY_FIRST_PARTS "tls haswell avx512_1 x86_64"

enum {
    LEVEL_MASK = 7,
    INTEL = 8
};

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

static int ask_level(void)
{
    unsigned a = 0, b = 0, basic = 0, extended = 0, modern = 0, d = 0, saved = 0;
    __get_cpuid(1, &a, &b, &basic, &d);
    __get_cpuid(0x80000001, &a, &b, &extended, &d);
    __get_cpuid_count(7, 0, &a, &modern, &b, &d);
    if (basic & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(basic,
                 bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B))
        return 1;
    if (!has_all(basic, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE) || !(extended & bit_LZCNT) ||
        !has_all(modern, bit_AVX2 | bit_BMI | bit_BMI2) || !has_all(saved, 0x06))
        return 2;
    unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | 1U << 31;
    return has_all(modern, avx512) && has_all(saved, 0xe6) ? 4 : 3;
}

/* The x86-64 level, from 1 to 4, and whether the maker is Intel. */
static int cpu(void)
{
    static atomic_int known;
    if (!known) {
        unsigned a = 0, maker = 0, c = 0, d = 0;
        __get_cpuid(0, &a, &maker, &c, &d);
        known = ask_level() | (maker == signature_INTEL_ebx ? INTEL : 0);
    }
    return known;
}

static bool is_intel_of_level(int glibc_minor, int level)
{
    return glibc_minor >= GLIBC_NAMED_PLATFORMS && (cpu() & INTEL) && (cpu() & LEVEL_MASK) >= level;
}

const char *hwcaps_platform(int glibc_minor)
{
    return is_intel_of_level(glibc_minor, 3) ? "haswell" : "x86_64";
}

static void add_levels(struct arena *arena, struct list *subdirs)
{
    for (int level = cpu() & LEVEL_MASK; level >= 2; level--)
        list_add(arena, subdirs, str_printf(arena, "glibc-hwcaps/x86-64-v%d", level));
}

static void add_capabilities(struct arena *arena, int glibc_minor, struct list *parts)
{
    if (is_intel_of_level(glibc_minor, 4))
        list_add(arena, parts, "avx512_1");
    if (glibc_minor >= GLIBC_NAMED_PLATFORMS)
        list_add(arena, parts, "x86_64");
}

#else

#include <sys/auxv.h>

#ifndef HWCAP_ATOMICS /* in old headers */
#define HWCAP_ATOMICS (1 << 8)
#endif

#define LEGACY_FIRST_PARTS "tls aarch64 atomics"

const char *hwcaps_platform(int glibc_minor)
{
    (void)glibc_minor;
    return "aarch64";
}

static void add_levels(struct arena *arena, struct list *subdirs)
{
    (void)arena;
    (void)subdirs;
}

static void add_capabilities(struct arena *arena, int glibc_minor, struct list *parts)
{
    if (glibc_minor >= 28 && (getauxval(AT_HWCAP) & HWCAP_ATOMICS))
        list_add(arena, parts, "atomics");
}

#endif

const char *hwcaps_first_parts(int glibc_minor)
{
    if (glibc_minor >= GLIBC_NO_LEGACY)
        return "glibc-hwcaps";
    return glibc_minor >= GLIBC_LEVELS ? "glibc-hwcaps " LEGACY_FIRST_PARTS : LEGACY_FIRST_PARTS;
}

struct list hwcaps_subdirs(struct arena *arena, int glibc_minor)
{
    struct list subdirs = {0};
    struct list parts = {0};
    if (glibc_minor >= GLIBC_LEVELS)
        add_levels(arena, &subdirs);
    if (glibc_minor >= GLIBC_NO_LEGACY)
        return subdirs;
    list_add(arena, &parts, "tls");
    list_add(arena, &parts, hwcaps_platform(glibc_minor));
    add_capabilities(arena, glibc_minor, &parts);
    /* Every combination of the parts, counting down in binary. */
    for (unsigned mask = (1U << parts.count) - 1; mask; mask--) {
        const char *subdir = "";
        for (size_t i = 0; i < parts.count; i++)
            if (mask >> (parts.count - 1 - i) & 1)
                subdir = path_join(arena, subdir, parts.items[i]);
        list_add(arena, &subdirs, subdir);
    }
    return subdirs;
}
