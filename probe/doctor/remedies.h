/* Choosing the lasting fix for a lookup that goes wrong. */
#pragma once

#include "doctor/checks.h"

/* Adds it to the finding. */
void remedy_lookup(const struct sighting *sighting, struct finding *finding);

/* The loaded environment modules that bring a CUDA toolkit, in load order. */
struct list remedy_cuda_modules(const struct doctor *doctor);

/* From remedies_path.c. Makes glibc itself take `right` for the name. */
void remedy_reach(const struct sighting *sighting, struct finding *finding, const char *right);

/* Takes the path entry through which glibc found a wrong copy out of the search. */
void remedy_drop_entry(const struct sighting *sighting, struct finding *finding);

/* Takes a wrong copy out of LD_PRELOAD. Returns false if it did not come from there. */
bool remedy_drop_preload(const struct sighting *sighting, struct finding *finding);
