/* A tally as text or JSON, with the sources that differ from the rest. */
#pragma once

#include "report/tally.h"

const char *summary_text(const struct tally *tally);

/* A new reference. */
json_t *summary_json(const struct tally *tally);
