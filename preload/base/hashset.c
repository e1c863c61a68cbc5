#include "base/hashset.h"

#include <stdatomic.h>

enum {
    PROBES = 16
};

/* Never 0. Addresses serve as hashes too, so the bits are mixed. */
static uint64_t key_of(uint64_t hash)
{
    hash *= UINT64_C(0x9e3779b97f4a7c15);
    return hash ? hash : 1;
}

static _Atomic uint64_t *slot_of(struct hashset set, uint64_t key, size_t probe)
{
    return &set.words[1 + ((key >> 32) + probe) % (set.count - 1)];
}

bool hashset_add(struct hashset set, uint64_t hash)
{
    uint64_t key = key_of(hash);
    for (size_t probe = 0; probe < PROBES; probe++) {
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(slot_of(set, key, probe), &held, key) || held == key)
            return !held;
    }
    set.words[0] = true;
    *slot_of(set, key, 0) = key;
    return true;
}

bool hashset_has(struct hashset set, uint64_t hash)
{
    uint64_t key = key_of(hash);
    for (size_t probe = 0; probe < PROBES; probe++) {
        uint64_t held = *slot_of(set, key, probe);
        if (held == key || !held)
            return held;
    }
    return false;
}
