/* Names in the short form that Slurm and pdsh take. */
#pragma once

#include "base/str.h"

/* Sorts the names as people would, so that gpu9 comes before gpu10, and leaves out repeats. */
struct list hostlist_sorted(struct arena *arena, struct list names);

/* Such as "gpu[01-04,06],login1"; for plain numbers, such as "0-3,5". */
const char *hostlist_text(struct arena *arena, struct list names);
