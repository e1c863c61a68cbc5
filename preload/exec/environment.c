#include "exec/environment.h"

#include "base/path.h"

struct environment *environment_new(struct arena *arena, char *const *entries, const char *library)
{
    struct environment *environment = ARENA_NEW(arena, struct environment);
    environment->entries = entries;
    environment->library = library;
    variables_read(&environment->variables, entries);
    const char *search = environment->variables.value[VARIABLE_PATH];
    environment->search = search ? search : "/bin:/usr/bin";
    environment->settings = settings_read(&environment->variables);
    environment->rules = rules_load(arena, &environment->variables, library);
    return environment;
}

struct environment *environment_of_child(struct arena *arena, char *const *entries,
                                         const char *library, const char *dir)
{
    struct environment *environment = environment_new(arena, entries, library);
    const char **search = &environment->variables.value[VARIABLE_LD_LIBRARY_PATH];
    *search = environment_anchored(arena, *search, dir);
    environment->is_a_childs = true;
    environment->search = NULL;
    environment->dir = dir;
    return environment;
}

const char *environment_anchored(struct arena *arena, const char *search, const char *dir)
{
    struct list dirs = str_split(arena, dir ? search : NULL, ":");
    for (size_t i = 0; i < dirs.count; i++)
        if (*(const char *)dirs.items[i] != '/' && *(const char *)dirs.items[i] != '$')
            dirs.items[i] = path_join(arena, dir, dirs.items[i]);
    return dirs.count ? str_join(arena, dirs, ":", SIZE_MAX) : search;
}

const char *environment_preloads(char *const *entries)
{
    const char *value = NULL;
    for (; entries && *entries; entries++)
        value = str_after(*entries, "LD_PRELOAD=") ? str_after(*entries, "LD_PRELOAD=") : value;
    return value;
}

static const char *value_of(const char *entry, const char *name)
{
    const char *rest = str_after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *environment_get(char *const *entries, const char *name)
{
    for (; *entries; entries++) {
        const char *value = value_of(*entries, name);
        if (value)
            return *value ? value : NULL;
    }
    return NULL;
}

char *const *environment_with(struct arena *arena, char *const *entries, const char *name,
                              const char *value)
{
    struct list copy = {0};
    const char *entry = value ? str_printf(arena, "%s=%s", name, value) : NULL;
    for (; entries && *entries; entries++) {
        if (!value_of(*entries, name)) {
            list_add(arena, &copy, *entries);
        } else if (entry) {
            list_add(arena, &copy, entry);
            entry = NULL;
        }
    }
    if (entry)
        list_add(arena, &copy, entry);
    list_add(arena, &copy, NULL);
    return (char *const *)copy.items;
}
