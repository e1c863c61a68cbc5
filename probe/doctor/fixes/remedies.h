/* Choosing the lasting fix for a lookup that goes wrong. In order of preference: remove the cause,
 * install what is missing, have cudaresolve repair it. */
#pragma once

#include "doctor/facts/frameworks.h"
#include "doctor/facts/lookups.h"
#include "doctor/fixes/installers.h"

/* Adds it to the finding. */
void remedy_lookup(const struct lookup_context *context, struct finding *finding);

void remedy_no_driver(const struct facts *facts, struct finding *finding);

void remedy_old_driver(const struct facts *facts, struct finding *finding, struct release cuda,
                       const struct release *have);

/* Loads the module that puts a file on a search path. Returns false if there is none. */
bool remedy_module(struct facts *facts, struct finding *finding, const char *variable,
                   const char *name);

/* Has the library itself make the repair, for good if it can. */
void remedy_by_cudaresolve(const struct lookup_context *context, struct finding *finding);

/* True if `cudaresolve enable` covers the lookup's process, or could. */
bool remedy_can_enable(const struct lookup_context *context);
bool remedy_is_enabled(const struct lookup_context *context);

/* From path.c. Makes glibc itself take `right` for the name, where that harms nothing. */
void remedy_reach(const struct lookup_context *context, struct finding *finding, const char *right);

/* The same for a library that is not CUDA's, which the preload does not repair. */
void remedy_reach_other(const struct lookup_context *context, struct finding *finding,
                        const char *right);

/* Takes the path entry through which glibc found a wrong copy out of the search. */
void remedy_drop_entry(const struct lookup_context *context, struct finding *finding);

/* False if the patchelf on PATH is too old for the option. */
bool remedy_patchelf_has(const struct facts *facts, const char *option);

/* Takes a wrong copy out of LD_PRELOAD. Returns false if it did not come from there. */
bool remedy_drop_preload(const struct lookup_context *context, struct finding *finding);

/* From install.c. `release` is the one to have, or the least; it may be unknown. */
void remedy_install(const struct lookup_context *context, struct finding *finding,
                    const struct release *release, bool or_later);

/* Installs a wheel as its env's metadata calls for, or again if it is damaged. `constraint` is for
 * where nothing does. */
void remedy_install_wheel(struct finding *finding, const struct install_env *env, const char *wheel,
                          const char *constraint);

/* The same wheel as an installer's argument. */
const char *remedy_pinned_wheel(struct arena *arena, const struct site *site, const char *wheel,
                                const char *constraint);

/* Keeps the prefix at its release of that CUDA major, which may be 0. */
void remedy_install_conda(struct facts *facts, struct finding *finding,
                          const struct install_env *env, const char *package, int cuda);

/* The CUDA major of the environment's wheels, if the lookup's library is of another that cannot
 * join them; otherwise 0. */
int remedy_clashing_major(const struct lookup_context *context);

/* From builds.c. The second names the builds of the frameworks for the CUDA major `wanted`. */
void remedy_gpu_build(struct facts *facts, struct finding *finding,
                      const struct framework *framework);
void remedy_older_builds(const struct facts *facts, struct finding *finding, int has, int wanted);
