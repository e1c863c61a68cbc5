#include "doctor/facts/modules.h"

#include "launch/capture.h"

#include <strings.h>

#define SCRIPT                                                                                     \
    "code=$(\"$0\" sh \"$@\" 2>/dev/null) && eval \"$code\" >/dev/null 2>&1 && command -p env -0 " \
    "| command -p tr '\\0' '\\037'"

#define LIKELY_NAMES "*[cC][uU][dD][aA]* *[nN][vV][hH][pP][cC]* *hpc[-_]sdk* nvidia*"

enum {
    MODULE_SECONDS = 20,
    MAX_FILE_SIZE = 1024 * 1024,
    MAX_TRIED = 24
};

struct module {
    const char *name, *file;
};

char *const *modules_run(struct arena *arena, char *const *entries, struct list words)
{
    const char *lmod = environment_get(entries, "LMOD_CMD");
    const char *command = lmod ? lmod : environment_get(entries, "MODULES_CMD");
    const char *start[] = {"/bin/sh", "-c", SCRIPT, command};
    struct list line = {0};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        list_add(arena, &line, start[i]);
    list_extend(arena, &line, words);
    list_add(arena, &line, NULL);
    struct list after = str_split(
        arena,
        command ? capture(arena, (char *const *)line.items, entries, false, MODULE_SECONDS) : NULL,
        "\037");
    if (!after.count)
        return NULL;
    after.items[after.count - 1] = NULL;
    return (char *const *)after.items;
}

static int latest_first(const void *a, const void *b)
{
    return strverscmp(((const struct module *)b)->name, ((const struct module *)a)->name);
}

static struct list all_modules(struct facts *facts)
{
    struct arena *arena = facts->arena;
    struct list *modules = table_get(&facts->seen, "all modules");
    if (modules)
        return *modules;
    table_put(arena, &facts->seen, "all modules", modules = ARENA_NEW(arena, struct list));
    LIST_EACH_OF (const char, root, str_split(arena, facts_variable(facts, "MODULEPATH"), ":")) {
        struct list files = {0};
        listing_glob(&facts->machine->listings, root,
                     *root ? "[!.]* [!.]*/[!.]* [!.]*/[!.]*/[!.]*" : "", &files);
        LIST_EACH (const char, file, files) {
            const char *name = file + strlen(root) + !str_ends(root, "/");
            name = str_slice(arena, name,
                             strlen(name) - (str_ends(name, ".lua") ? strlen(".lua") : 0));
            if (*name != '-' && !str_equal(path_base(name), "default") &&
                !strstr(name, "cudaresolve") && !path_is_dir(file))
                list_add(arena, modules, ARENA_COPY(arena, ((struct module){name, file})));
        }
    }
    list_sort(*modules, latest_first);
    return *modules;
}

static bool is_on(struct facts *facts, const char *search, const char *name)
{
    LIST_EACH_OF (const char, dir, str_split(facts->arena, search, ":"))
        if (*dir == '/' && !strstr(dir, "/stubs") &&
            path_exists(path_join(facts->arena, dir, name)))
            return true;
    return false;
}

/* True if the modulefile has the path of a directory with the file, or of its prefix. */
static bool names_its_place(struct facts *facts, const struct module *module, const char *name)
{
    struct arena *arena = facts->arena;
    LIST_EACH_OF (
        const char, word,
        str_split(arena, file_read(arena, module->file, MAX_FILE_SIZE).bytes, " \t\r\n\"'{}(),:="))
        if (*word == '/' && word[1] &&
            is_on(facts, str_printf(arena, "%s:%s/lib64:%s/lib:%s/bin", word, word, word, word),
                  name))
            return true;
    return false;
}

/* A modulefile may compute its paths, so one with a telling name is tried too. */
static bool has_telling_name(const struct module *module, const char *name)
{
    const char *stem = str_after(name, "lib") ? name + strlen("lib") : name;
    size_t length = strcspn(stem, "._");
    return str_glob_any(LIKELY_NAMES, module->name) || strncasecmp(module->name, stem, length) == 0;
}

static char *const *after(struct facts *facts, struct list words)
{
    const char *key =
        str_printf(facts->arena, "module %s", str_join(facts->arena, words, " ", SIZE_MAX));
    if (table_first_time(facts->arena, &facts->seen, str_printf(facts->arena, "tried %s", key)))
        table_put(facts->arena, &facts->seen, key,
                  modules_run(facts->arena, facts->environment->entries, words));
    return table_get(&facts->seen, key);
}

/* It takes the place of another version of itself, or of a CUDA module that it conflicts with. */
static struct list words_for(struct facts *facts, const char *module)
{
    struct arena *arena = facts->arena;
    struct list load = list_of(arena, "load");
    struct list change = list_of(arena, "switch");
    const char *same = NULL;
    const char *rival = NULL;
    list_add(arena, &load, module);
    LIST_EACH_OF (const char, loaded,
                  str_split(arena, facts_variable(facts, "LOADEDMODULES"), ":")) {
        same = strchr(module, '/') && str_equal(path_dir(arena, loaded), path_dir(arena, module))
                   ? loaded
                   : same;
        rival =
            str_glob_any(LIKELY_NAMES, loaded) && !strstr(loaded, "cudaresolve") ? loaded : rival;
    }
    list_add(arena, &change, same ? same : rival);
    list_add(arena, &change, module);
    return same || (rival && !after(facts, load)) ? change : load;
}

static bool supplies(struct facts *facts, struct list words, const char *variable, const char *name)
{
    char *const *entries = after(facts, words);
    return entries && is_on(facts, environment_get(entries, variable), name);
}

struct list modules_supplying(struct facts *facts, const char *variable, const char *name)
{
    struct list modules =
        facts->sites.changes || strchr(name, '/') ? (struct list){0} : all_modules(facts);
    const struct module *chosen = table_get(&facts->seen, "chosen module");
    size_t tried = 0;
    if (chosen && supplies(facts, words_for(facts, chosen->name), variable, name))
        return words_for(facts, chosen->name);
    for (int by_text = 0; by_text < 2; by_text++) {
        LIST_EACH (const struct module, module, modules) {
            bool is_likely = by_text ? names_its_place(facts, module, name)
                                     : has_telling_name(module, name) && tried++ < MAX_TRIED;
            if (!is_likely || !supplies(facts, words_for(facts, module->name), variable, name))
                continue;
            table_put(facts->arena, &facts->seen, "chosen module", module);
            return words_for(facts, module->name);
        }
    }
    return (struct list){0};
}
