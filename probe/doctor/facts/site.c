#include "doctor/facts/site.h"

#include "cuda/catalogue.h"
#include "places/python.h"

#define KEPT_FILES "*.so *.so.[0-9]* */libdevice*.bc */ptxas */cuda_fp16.h */nvvm.py"

enum {
    MAX_METADATA_SIZE = 256 * 1024 * 1024,
    MAX_INSTALLER_SIZE = 4096
};

struct reading {
    struct arena *arena;
    struct distribution *distribution;
};

static bool take_record(void *context, char *line, size_t length)
{
    struct reading *reading = context;
    struct distribution *distribution = reading->distribution;
    (void)length;
    bool quoted = *line == '"';
    line += quoted;
    line[strcspn(line, quoted ? "\"" : ",")] = '\0';
    if (!str_glob_any(KEPT_FILES, line))
        return true;
    const char *path = path_join(reading->arena, distribution->site->dir, line);
    struct libname name = catalogue_name(path);
    if (catalogue_only_major(catalogue_majors(&name)) && !catalogue_is(&name, ROW_ADD_ON))
        distribution->site->majors |= catalogue_majors(&name);
    struct overlap overlap = {path, table_get(&distribution->site->by_file, path)};
    if (name.row && overlap.earlier && overlap.earlier != distribution)
        list_add(reading->arena, &distribution->overlaps, ARENA_COPY(reading->arena, overlap));
    list_add(reading->arena, &distribution->files, path);
    table_put(reading->arena, &distribution->site->by_file, path, distribution);
    return true;
}

static bool take_header(void *context, char *line, size_t length)
{
    struct reading *reading = context;
    const char *text = str_after(line, "Requires-Dist:");
    if (text) {
        struct requirement *requirement = ARENA_NEW(reading->arena, struct requirement);
        *requirement = requirement_parse(reading->arena, text);
        if (requirement->applies)
            list_add(reading->arena, &reading->distribution->requirements, requirement);
    }
    return length > 0;
}

/* "pip install --upgrade --target" leaves the record of the release that it has replaced. */
static bool is_replaced(struct list infos, const char *info)
{
    size_t length = (size_t)(strrchr(info, '.') - info);
    struct stat own, status;
    while (info[length - 1] != '-')
        length--;
    LIST_EACH (const char, other, infos)
        if (other != info && strncasecmp(other, info, length) == 0 && str_is_digit(other[length]) &&
            stat(info, &own) == 0 && stat(other, &status) == 0 &&
            file_id_of(&status).changed > file_id_of(&own).changed)
            return true;
    return false;
}

/* `info` is NAME-VERSION.dist-info. */
static void add_distribution(struct arena *arena, struct site *site, const char *info)
{
    char *name = str_slice(arena, path_base(info), strlen(path_base(info)) - strlen(".dist-info"));
    char *version = strrchr(name, '-');
    *version++ = '\0';
    char *installer =
        file_read(arena, path_join(arena, info, "INSTALLER"), MAX_INSTALLER_SIZE).bytes;
    struct distribution *distribution = ARENA_NEW(arena, struct distribution);
    *distribution = (struct distribution){
        requirement_name(arena, name), version, info,
        installer ? str_slice(arena, installer, strcspn(installer, " \r\n")) : "", .site = site};
    struct reading reading = {arena, distribution};
    file_each_line(arena, path_join(arena, info, "RECORD"), MAX_METADATA_SIZE, take_record,
                   &reading);
    file_each_line(arena, path_join(arena, info, "METADATA"), MAX_METADATA_SIZE, take_header,
                   &reading);
    list_add(arena, &site->distributions, distribution);
    table_put(arena, &site->by_name, distribution->name, distribution);
}

struct site *site_at(struct sites *sites, const char *dir)
{
    struct arena *arena = sites->machine->arena;
    struct site *site = table_get(&sites->known, dir);
    if (site)
        return site;
    const char *real = path_real(arena, dir);
    if (real && !str_equal(real, dir)) {
        site = site_at(sites, real);
    } else {
        struct list infos = {0};
        site = ARENA_NEW(arena, struct site);
        site->dir = str_copy(arena, dir);
        listing_glob(&sites->machine->listings, dir, "*-*.dist-info", &infos);
        LIST_EACH (const char, info, infos)
            if (!is_replaced(infos, info))
                add_distribution(arena, site, info);
    }
    table_put(arena, &sites->known, dir, site);
    return site;
}

struct site *site_holding(struct sites *sites, const char *path)
{
    struct arena *arena = sites->machine->arena;
    const char *named = python_site_of(arena, path);
    if (named)
        return site_at(sites, named);
    /* A tree from "pip install --target" has any name. */
    const char *dir = path_with_real_dir(arena, path);
    while (*dir == '/' && strlen(dir = path_dir(arena, dir)) > 1)
        if (site_at(sites, dir)->distributions.count &&
            table_get(&site_at(sites, dir)->by_file, path_with_real_dir(arena, path)))
            return site_at(sites, dir);
    return NULL;
}

struct distribution *site_owner(struct sites *sites, const char *path)
{
    struct site *site = site_holding(sites, path);
    return site ? table_get(&site->by_file, path_with_real_dir(sites->machine->arena, path)) : NULL;
}

struct distribution *site_find(const struct site *site, const char *name)
{
    return site ? table_get(&site->by_name, name) : NULL;
}

const char *distribution_lost_file(const struct distribution *distribution)
{
    LIST_EACH (const char, path, distribution->files)
        if ((catalogue_knows(path) || str_glob_any("*.bc */ptxas", path)) && !path_exists(path))
            return path;
    return NULL;
}

const char *distribution_file(const struct distribution *distribution, const char *patterns)
{
    LIST_EACH (const char, path, distribution->files)
        if (str_glob_any(patterns, path) && path_exists(path))
            return path;
    return NULL;
}

bool distribution_leads_to(struct arena *arena, const struct distribution *distribution,
                           const char *name)
{
    struct list reached = list_of(arena, distribution);
    struct table seen = {0};
    LIST_EACH (const struct distribution, user, reached) {
        LIST_EACH (const struct requirement, requirement, user->requirements) {
            if (str_equal(requirement->name, name))
                return true;
            const struct distribution *next = site_find(user->site, requirement->name);
            /* The extras of others are mostly for their own tests. */
            bool counts = !requirement->extra || user == distribution || !user->files.count;
            if (next && counts && table_first_time(arena, &seen, next->name))
                list_add(arena, &reached, next);
        }
    }
    return false;
}

int site_cuda_major(const struct site *site)
{
    return site ? catalogue_only_major(site->majors) : 0;
}
