/* The architectures of GPUs, by the names that people and nvidia-smi give them. */
#pragma once

#include "base/str.h"

/* Adds a struct gpu for each architecture, such as sm_86 or 8.6, or GPU that the text names, once.
 * Returns the first word that is not known; or NULL. */
const char *gpus_parse(struct arena *arena, const char *text, struct list *gpus);

/* True if it names a GeForce or a Titan. */
bool gpus_names_a_consumer_card(const char *text);
