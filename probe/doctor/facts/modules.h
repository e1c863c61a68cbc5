/* Environment modules, under Lmod or Environment Modules. No module command is ever run, as that
 * would run the actions of the modulefiles. */
#pragma once

#include "doctor/facts/facts.h"

/* The environment after `module WORDS`, which load, unload or switch. NULL if the modulefiles do
 * not show it. */
char *const *modules_after(struct machine *machine, char *const *entries, struct list words);

/* The loaded module that has put a directory on LD_LIBRARY_PATH; or NULL. */
const char *modules_adding(const struct facts *facts, const char *dir);

struct module_offer {
    struct list
        words; /* the arguments of `module`: a load, or a switch. None if there is no sure one */
    const char
        *likely; /* otherwise one whose name suggests it, and whose file does not show; or NULL */
};

/* The module on MODULEPATH with which a search path, such as PATH, has a file of this name. */
struct module_offer modules_supplying(struct facts *facts, const char *variable, const char *name);

/* The loaded modules that bring a CUDA toolkit, in load order. */
struct list modules_of_cuda(const struct facts *facts);
