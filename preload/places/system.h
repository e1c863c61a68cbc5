/* The places that glibc searches too. They hold the copies that its first choice hides, and those
 * that it would find under another name. Each function adds struct root. */
#pragma once

#include "places/query.h"

/* What comes ahead of the cache. For the driver, a run path to the requester's own directory does
 * not count. */
void system_search_path(const struct place_query *query, struct list *roots);

/* Neither applies to a requester that was linked with -z nodefaultlib. */
void system_cache(const struct place_query *query, struct list *roots);
void system_default_dirs(const struct place_query *query, struct list *roots);
