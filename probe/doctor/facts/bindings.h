/* Symbols and symbol versions that a file needs, and that the loader does not find. Those of CUDA's
 * libraries are a fault of their lookup, which the preload can repair. */
#pragma once

#include "doctor/facts/elsewhere.h"
#include "doctor/facts/lookups.h"

struct unbound {
    const char *user;                     /* the path of the file that needs them */
    const char *root;                     /* of the one that was being loaded */
    const char *version;                  /* or NULL */
    struct list symbols;                  /* may be empty, with a version */
    const char *symbol;                   /* the first of them, as in its source; or NULL */
    const char *supplier;                 /* the path of the file that should have them; or NULL */
    const char *newest;                   /* its last version of that kind; or NULL */
    const struct lookup_context *context; /* how the process comes by that file; or NULL */
    const char *spare;                    /* a copy of it that would serve; or NULL */
    const struct distribution *owner, *provider; /* of the user and of the supplier; or NULL */
    enum source source;
    bool is_lazy;    /* it fails only once such a function is called */
    uint64_t traits; /* for a run: enum trait */
};

/* From the files of a load on paper. For a library, only a symbol that another package's file
 * should define counts, as its host may define any. */
void bindings_of_load(struct facts *facts, struct resolver *resolver, struct paper_load load,
                      enum source source);

/* From dlerror's text for a real load of `path`. Returns false if that is about something else. */
bool bindings_of_error(struct facts *facts, struct resolver *resolver, const char *path,
                       const char *text, uint64_t traits);

/* True if some file of the package that uses CUDA has all that it needs. */
bool bindings_has_sound_part(const struct facts *facts, const struct distribution *distribution);
