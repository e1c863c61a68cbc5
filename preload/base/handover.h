/* How `cudaresolve run` preloads files into one process only.
 *
 * It sets LD_PRELOAD to BEFORE, the mark, LASTING, the mark, AFTER. The loader sees the marks as
 * separators. The library then cuts the value down to LASTING, which is what children inherit. */
#pragma once

#define HANDOVER_MARK ": :"
