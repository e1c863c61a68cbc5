/* A site-packages directory, as its .dist-info directories describe it. */
#pragma once

#include "doctor/facts/requirement.h"
#include "loader/machine.h"

struct distribution {
    const char *name, *version;
    const char *info;      /* its .dist-info directory */
    const char *installer; /* "" if it is not recorded */
    struct site *site;
    struct list requirements; /* struct requirement: those that apply on this platform */
    struct list files;        /* the paths of its shared libraries and its compilers' files */
    struct list overlaps;     /* struct overlap */
};

/* A CUDA library that an earlier distribution of the site lists too. */
struct overlap {
    const char *file;
    const struct distribution *earlier;
};

struct site {
    const char *dir;
    struct list distributions;
    struct table by_name, by_file;
    uint32_t majors;
};

/* The sites that have been read. */
struct sites {
    struct machine *machine;
    struct table known;
};

/* Never NULL. */
struct site *site_at(struct sites *sites, const char *dir);

/* These give NULL for a file that is in none. */
struct site *site_holding(struct sites *sites, const char *path);
struct distribution *site_owner(struct sites *sites, const char *path);

/* `site` may be NULL. */
struct distribution *site_find(const struct site *site, const char *name);

/* The first of its CUDA libraries and compilers' files that is no longer on disk; or NULL. */
const char *distribution_lost_file(const struct distribution *distribution);

/* The first of its files that matches one of the patterns and is on disk; or NULL. */
const char *distribution_file(const struct distribution *distribution, const char *patterns);

/* True if it names the other, or one that leads to it, even if only in an extra. */
bool distribution_leads_to(struct arena *arena, const struct distribution *distribution,
                           const char *name);

/* The one CUDA major that its libraries are of; or 0. `site` may be NULL. */
int site_cuda_major(const struct site *site);
