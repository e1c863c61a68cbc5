/* Where systems keep the driver outside the loader's search path. */
#pragma once

#include "places/query.h"

void drivers_roots(const struct place_query *query, struct list *roots);

/* NVIDIA's forward-compatibility package, in each toolkit at hand. */
void drivers_compat_roots(const struct place_query *query, struct list *roots);
