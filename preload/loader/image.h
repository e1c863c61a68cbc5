/* The bytes of a shared object that has no code and no symbols. */
#pragma once

#include "base/str.h"

/* The first string of its string table. No linker would put it there. */
#define IMAGE_MARK "cudaresolve+generated"

/* `soname` may be NULL. `needed` and `versions` hold strings: its DT_NEEDED entries, and the symbol
 * versions that it defines. */
struct buf image_build(struct arena *arena, const char *soname, struct list needed,
                       struct list versions);
