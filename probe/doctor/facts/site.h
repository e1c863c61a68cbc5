/* A site-packages directory, as its .dist-info directories describe it. */
#pragma once

#include "doctor/facts/changes.h"
#include "doctor/facts/requirement.h"
#include "exec/launch.h"

struct distribution {
    const char *name, *version;
    const char *info;      /* its .dist-info directory */
    const char *installer; /* in lower case; "" if it is not recorded */
    struct site *site;
    struct list requirements; /* struct requirement: those that apply on this platform */
    struct list files;        /* the paths of its shared libraries and its compilers' files */
    struct table sizes;       /* of those, as text, where it records one */
    struct list overlaps;     /* struct overlap */
    const char *damaged;      /* a file of its metadata that is; or NULL */
    bool is_fresh;            /* a fix that is on trial installs it, so its files are not known */
};

/* A file that an earlier distribution of the site lists too. */
struct overlap {
    const char *file;
    const struct distribution *earlier;
};

struct site {
    const char *dir;
    const char *python;  /* the interpreter whose site it is; NULL for a tree, as from --target */
    bool is_users;       /* under ~/.local */
    struct list visible; /* the struct site that its interpreter sees, in their order */
    struct list distributions;
    struct table by_name, by_file;
    uint32_t majors;
};

/* The sites that have been read. */
struct sites {
    struct launcher *launcher;
    struct machine *machine;
    const struct changes *changes; /* or NULL */
    struct list
        examined; /* the struct site of the venvs and prefixes that the user has named or run */
    struct table known;
};

/* Never NULL. */
struct site *site_at(struct sites *sites, const char *dir);

/* The directories of an interpreter's sites, in its order. */
struct list site_dirs_of(struct sites *sites, const char *python);

/* These give NULL for a file that is in none. Of two that list a file, the owner has its size. */
struct site *site_holding(struct sites *sites, const char *path);
struct distribution *site_owner(struct sites *sites, const char *path);

/* The distribution that the site's interpreter gets for a name. `site` may be NULL. */
struct distribution *site_find(const struct site *site, const char *name);

/* All that it can get. */
struct list site_all(struct arena *arena, const struct site *site);

/* The one CUDA major that its libraries are of; or 0. `site` may be NULL. */
int site_cuda_major(const struct site *site);
