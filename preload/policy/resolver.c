#include "policy/resolver.h"

#include "base/file.h"
#include "cuda/catalogue.h"

struct listing {
    struct arena *arena;
    const char *dir;
    struct list paths;
};

static bool add_if_cuda(void *context, const char *name, unsigned type)
{
    struct listing *listing = context;
    (void)type;
    if (catalogue_knows(name))
        list_add(listing->arena, &listing->paths, path_join(listing->arena, listing->dir, name));
    return true;
}

struct list resolver_libraries_in(struct resolver *resolver, const char *dir)
{
    struct listing *listing = table_get(&resolver->listings, dir);
    if (!listing) {
        listing = ARENA_NEW(resolver->arena, struct listing);
        *listing = (struct listing){.arena = resolver->arena, .dir = dir};
        file_each_entry(resolver->arena, dir, add_if_cuda, listing);
        list_sort_strings(listing->paths);
        table_put(resolver->arena, &resolver->listings, dir, listing);
    }
    return listing->paths;
}

void resolver_glob(struct resolver *resolver, const char *dir, const char *patterns,
                   struct list *paths)
{
    struct arena *arena = resolver->arena;
    const char *key = str_printf(arena, "%s\n%s", dir, patterns);
    struct list *matches = table_get(&resolver->globs, key);
    if (!matches) {
        struct list each = str_split(arena, patterns, " ");
        matches = ARENA_NEW(arena, struct list);
        LIST_EACH (const char, pattern, each)
            file_glob(arena, dir, pattern, matches);
        table_put(arena, &resolver->globs, key, matches);
    }
    list_extend(arena, paths, *matches);
}

const char *resolver_dir_variable(const struct resolver *resolver, const char *name)
{
    const char *value = str_variable(resolver->process->environment, name);
    return value && *value == '/' ? value : NULL;
}
