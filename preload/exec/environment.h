/* An environment as a value, with the settings and rules that the library would take from it. */
#pragma once

#include "log/settings.h"
#include "policy/rules.h"

struct environment {
    char *const *entries; /* as environ */
    const char *library;  /* the path of libcudaresolve.so, or NULL */
    const char *search;   /* PATH, or its default; NULL leaves a "#!/usr/bin/env" to env */
    bool is_a_childs;     /* a program chose it for its child, which must find it unchanged */
    bool is_spawned;      /* and starts that with posix_spawn */
    const char *dir;      /* the child's working directory, if it is not this process's; or NULL */
    struct variables variables;
    struct settings settings;
    struct rules rules;
};

struct environment *environment_new(struct arena *arena, char *const *entries, const char *library);

struct environment *environment_of_child(struct arena *arena, char *const *entries,
                                         const char *library, const char *dir);

/* A search path with its relative entries joined to `dir`. Either may be NULL. */
const char *environment_anchored(struct arena *arena, const char *search, const char *dir);

/* The value of LD_PRELOAD as the loader takes it, which may be empty; or NULL. `entries` may be
 * NULL. */
const char *environment_preloads(char *const *entries);

/* NULL if the variable is unset or empty. */
const char *environment_get(char *const *entries, const char *name);

/* A copy of the entries in which the variable has this value, or is unset if that is NULL. */
char *const *environment_with(struct arena *arena, char *const *entries, const char *name,
                              const char *value);
