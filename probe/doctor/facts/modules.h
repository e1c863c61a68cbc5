/* Environment modules, under Lmod or Environment Modules. */
#pragma once

#include "doctor/facts/facts.h"

/* The environment after `module WORDS`, as the site's own module command has it. NULL if there is
 * no such command, or it fails. */
char *const *modules_run(struct arena *arena, char *const *entries, struct list words);

/* The arguments of `module` with which a search path, such as PATH, comes to have a file of this
 * name: a load, or a switch from another version. None if no module on MODULEPATH does that. */
struct list modules_supplying(struct facts *facts, const char *variable, const char *name);
