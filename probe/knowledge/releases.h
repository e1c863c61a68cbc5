/* What NVIDIA's release notes say of CUDA releases, drivers and GPUs. An unknown release gives an
 * unknown one. */
#pragma once

#include "base/release.h"

/* The least driver on which a CUDA release runs. If that has no minor, the least of its major. */
struct release releases_least_driver(struct release cuda);

/* The driver that came with a CUDA release, which is the least that compiles its PTX. */
struct release releases_own_driver(struct release cuda);

/* The highest CUDA release that a driver supports in full; unknown for one past the table. */
struct release releases_cuda_of_driver(struct release driver);

/* The first CUDA release that writes a PTX version. */
struct release releases_cuda_of_ptx(struct release ptx);

/* True if the first release writes a later version of PTX than the second. */
bool releases_has_later_ptx(struct release cuda, struct release other);

/* The first CUDA release that builds for an architecture, such as 86; and the major that no longer
 * does, or 0. */
struct release releases_first_cuda(int arch);
int releases_dropped_in(int arch);

/* The first for a target such as sm_100f, whose letter may have come later. */
struct release releases_first_cuda_of_target(const char *target);

bool releases_has_architecture(int arch);

/* The last branch of the driver that runs an architecture; 0 if the newest still does. */
int releases_last_driver(int arch);

/* Such as 12.4 for 12040. */
struct release releases_of_number(int number);
