/* How much a faulty lookup matters. */
#pragma once

#include "doctor/facts/lookups.h"

/* The first three are those of enum severity. */
enum weight {
    WEIGHT_ERROR,
    WEIGHT_WARNING,
    WEIGHT_NOTE,
    WEIGHT_DONE_WITHOUT, /* no finding, but the name is listed */
    WEIGHT_NO_DRIVER,    /* the finding is that the machine has none */
    WEIGHT_NONE,
};

/* `traits` holds enum trait. */
enum weight severity_of(uint64_t traits);
