/* What one installed distribution holds, needs, and was built for. */
#pragma once

#include "doctor/facts/site.h"

/* The first of its CUDA libraries and compilers' files that is no longer on disk; or NULL. */
const char *distribution_lost_file(const struct distribution *distribution);

/* The first of its files that matches one of the patterns and is on disk; or NULL. */
const char *distribution_file(const struct distribution *distribution, const char *patterns);

/* True if the file is on disk, with another size than the distribution records. */
bool distribution_file_differs(const struct distribution *distribution, const char *path);

/* True if it names the other, or one that leads to it, even if only in an extra. */
bool distribution_leads_to(struct arena *arena, const struct distribution *distribution,
                           const char *name);

/* Its first firm requirement of that name; or NULL. */
const struct requirement *distribution_requirement(const struct distribution *distribution,
                                                   const char *name);

/* An installed package that requires it, or that is named for its CUDA major and has it in an
 * extra; or NULL. */
const struct distribution *distribution_user(struct arena *arena,
                                             const struct distribution *distribution);

/* The CUDA major that it is built for, by its name or else its files; or 0. It may be NULL. */
int distribution_cuda(struct machine *machine, const struct distribution *distribution);

/* True for a part of the toolkit or another of NVIDIA's libraries, by its name. */
bool distribution_is_nvidias(const char *name);

/* Such as "torch 2.5.1". */
const char *distribution_title(struct arena *arena, const struct distribution *distribution);
