/* A set of hashes in fixed memory, which any thread may use without a lock. Once it is crowded, a
 * new hash pushes an old one out. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first word tells whether one was pushed out. */
struct hashset {
    _Atomic uint64_t *words;
    size_t count;
};

#define HASHSET(array) ((struct hashset){array, sizeof(array) / sizeof *(array)})

/* Returns true if the hash was not there. */
bool hashset_add(struct hashset set, uint64_t hash);

bool hashset_has(struct hashset set, uint64_t hash);

/* False only if the hash was never added. */
static inline bool hashset_may_have(struct hashset set, uint64_t hash)
{
    return set.words[0] || hashset_has(set, hash);
}
