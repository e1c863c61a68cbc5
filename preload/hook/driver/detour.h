/* Detours: a jump at the start of a function, which leads every call of it through hook_driver.
 *
 * The function keeps its address, so no lookup, comparison or dladdr can tell that it is watched,
 * and it does not matter how a caller came by that address. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It lies in executable memory, within DETOUR_REACH of its function. */
struct detour {
    uint32_t stub[4]; /* passes its own address to `entry`, in a scratch register */
    void (*entry)(void);
    uint32_t moved[16]; /* the function's first instructions, and a jump to the rest */
    unsigned char *function;
    const struct link_map *map;
    const struct watched_function *row;
    char name[32];
};

#if defined(__x86_64__)
#define DETOUR_REACH (INT64_C(2000) << 20)
#else
#define DETOUR_REACH (INT64_C(127) << 20)
#endif

/* The jump lies within this many bytes of the function's start. */
enum {
    DETOUR_SPAN = 9
};

/* Fills in `stub` and `moved`, for a function of `size` bytes. Returns false unless its first
 * instructions are sure to do the same in another place. */
bool detour_prepare(struct detour *detour, size_t size);

/* Writes the jump. The function must be writable. */
void detour_attach(const struct detour *detour);

bool detour_is_attached(const unsigned char *function);
