/* How `cudaresolve run` preloads files into one process only.
 *
 * It sets LD_PRELOAD to BEFORE, the mark, LASTING, the mark, AFTER. The loader sees the marks as
 * separators. The library then cuts the value down to LASTING, which is what children inherit. */
#pragma once

#include "base/str.h"

#define HANDOVER_MARK ": :"

/* Where LASTING and AFTER start in a value; both are NULL if it is no handover. */
struct handover {
    const char *lasting, *after;
};

static inline struct handover handover_parts(const char *value)
{
    const char *first = value ? strstr(value, HANDOVER_MARK) : NULL;
    const char *second = first ? strstr(first + strlen(HANDOVER_MARK), HANDOVER_MARK) : NULL;
    if (!second)
        return (struct handover){0};
    return (struct handover){first + strlen(HANDOVER_MARK), second + strlen(HANDOVER_MARK)};
}
