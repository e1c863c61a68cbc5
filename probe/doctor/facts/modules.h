/* Environment modules, under Lmod or Environment Modules. */
#pragma once

#include "exec/environment.h"

/* The environment after `module WORDS`, as the site's own module command has it. NULL if there is
 * no such command, or it fails. */
char *const *modules_run(struct arena *arena, char *const *entries, struct list words);
