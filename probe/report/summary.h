/* A tally as text or JSON, with the sources that differ from the rest. */
#pragma once

#include "report/tally.h"

/* Returns the number of faults that were not repaired. */
size_t summary_write(struct buf *out, const struct tally *tally, bool json);
