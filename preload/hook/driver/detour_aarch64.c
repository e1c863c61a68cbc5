#include "hook/driver/detour.h"

#if defined(__aarch64__)

#include <string.h>

#define BRANCH 0x14000000U
#define IS(word, mask, value) (((word) & (mask)) == (value))

/* adr x17, . and ldr x16, [x17, 16] and br x16 */
static const uint32_t stub[] = {0x10000011, 0xf9400a30, 0xd61f0200};

/* The signed field of `count` bits that starts at bit `first`. */
static int64_t field(uint32_t word, int first, int count)
{
    return (int32_t)(word << (32 - first - count)) >> (32 - count);
}

/* Returns false if the target is out of reach. */
static bool put_branch(uint32_t *at, const uint32_t *target)
{
    *at = BRANCH | ((uint32_t)(target - at) & 0x3ffffff);
    return at + field(*at, 0, 26) == target;
}

/* adr and adrp become a load of the address. */
static void move_address(uint32_t *out, const uint32_t *from)
{
    int64_t offset = field(*from, 5, 19) * 4 + (*from >> 29 & 3);
    intptr_t address =
        *from >> 31 ? ((intptr_t)from & -4096) + offset * 4096 : (intptr_t)from + offset;
    out[0] = 0x58000040 | (*from & 0x1f);
    memcpy(out + 2, &address, sizeof address);
}

/* Only the first instruction is moved, so nothing can branch into the middle of the jump. */
bool detour_prepare(struct detour *detour, size_t size)
{
    const uint32_t *from = (const void *)detour->function;
    uint32_t *out = detour->moved;
    uint32_t word = *from;
    bool tests_bit = IS(word, 0x7e000000, 0x36000000);
    bool is_literal_load = IS(word, 0x3b000000, 0x18000000);
    bool is_breakpoint = IS(word, 0xffe0001f, 0xd4200000);
    bool is_call = IS(word, 0xfc000000, 0x94000000) || IS(word, 0xfeff0000, 0xd63f0000);
    memcpy(detour->stub, stub, sizeof stub);
    out[0] = word;
    if (!size || is_literal_load || is_breakpoint || is_call || !put_branch(out + 1, from + 1))
        return false;
    if (IS(word, 0xfc000000, BRANCH))
        return put_branch(out, from + field(word, 0, 26));
    if (IS(word, 0x1f000000, 0x10000000))
        move_address(out, from);
    if (!tests_bit && !IS(word, 0x7e000000, 0x34000000) && !IS(word, 0xff000000, 0x54000000))
        return true;
    /* A conditional branch leads over the jump back, to a longer one. */
    int bits = tests_bit ? 14 : 19;
    out[0] = (word & ~(((1U << bits) - 1) << 5)) | 2 << 5;
    return put_branch(out + 2, from + field(word, 5, bits));
}

void detour_attach(const struct detour *detour)
{
    put_branch((void *)detour->function, detour->stub);
    __builtin___clear_cache((char *)detour, (char *)(detour + 1));
    __builtin___clear_cache((char *)detour->function, (char *)detour->function + sizeof(uint32_t));
}

bool detour_is_attached(const unsigned char *function)
{
    const uint32_t *first = (const void *)function;
    return IS(*first, 0xfc000000, BRANCH) && first[field(*first, 0, 26)] == stub[0];
}

#endif
