#include "exec/lending.h"

#include "base/handover.h"
#include "base/path.h"
#include "base/sys.h"
#include "exec/environment.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    /* The kernel's limit for one string, and the least that it allows for all. */
    MAX_STRING = 128 * 1024,
    MAX_TOTAL = 6 * 1024 * 1024
};

bool lending_is_needless(char *const *entries, const char *library)
{
    const char *preloads = environment_preloads(entries);
    return preloads && strstr(preloads, path_base(library));
}

bool lending_is_possible(const char *library)
{
    return *library == '/' && sys_access(library, R_OK) == 0;
}

char *const *lending_add_settings(struct arena *arena, char *const *entries,
                                  const struct variables *parents)
{
    struct list all = {0};
    for (char *const *at = entries; *at; at++)
        list_add(arena, &all, *at);
    for (enum variable i = 0; i < VARIABLE_COUNT; i++)
        if (variable_rows[i].role == ROLE_SETTING && parents->value[i])
            list_add(arena, &all,
                     str_printf(arena, "_%s=%s", variable_rows[i].name, parents->value[i]));
    if (!environment_preloads(entries))
        list_add(arena, &all, HANDOVER_LENT_PRELOAD);
    list_add(arena, &all, NULL);
    return (char *const *)all.items;
}

char *const *lending_hand_over(struct arena *arena, char *const *entries, const char *preloads,
                               const char *path, const char *interpreter)
{
    entries = environment_with(arena, entries, "LD_PRELOAD", preloads);
    if (!handover_parts(preloads).lasting)
        return entries;
    entries =
        environment_with(arena, entries, HANDOVER_FOR,
                         str_printf(arena, "/%s/%s/", path_base(path), path_base(interpreter)));
    size_t lent = 0;
    for (char *const *at = entries; *at; at++)
        lent += handover_is_lent(*at) + str_equal(*at, HANDOVER_LENT_PRELOAD);
    return lent % 2 ? environment_with(arena, entries, HANDOVER_PADDING, "1") : entries;
}

char *const *lending_add_library(struct arena *arena, char *const *entries, const char *library,
                                 const char *path, const char *interpreter)
{
    const char *own = environment_preloads(entries);
    return lending_hand_over(
        arena, entries,
        str_printf(arena, "%s" HANDOVER_MARK "%s" HANDOVER_MARK, library, own ? own : ""), path,
        interpreter);
}

/* SIZE_MAX / 4 if one of them is too long. */
static size_t size_of(char *const *strings)
{
    size_t size = 0;
    for (; strings && *strings; strings++) {
        if (strlen(*strings) >= MAX_STRING)
            return SIZE_MAX / 4;
        size += strlen(*strings) + 1 + sizeof *strings;
    }
    return size;
}

bool lending_fits(char *const *arguments, char *const *entries)
{
    /* The kernel adds the program's path, and a script's interpreter. */
    size_t size = size_of(arguments) + size_of(entries) + 2 * PATH_MAX;
    uint64_t stack[2] = {0};
    if (size <= MAX_STRING)
        return true;
    sys_call(SYS_prlimit64, 0, RLIMIT_STACK, 0, (long)stack);
    return size <= stack[0] / 4 && size <= MAX_TOTAL;
}

static void add_quoted(struct buf *line, const char *text)
{
    buf_add(line, "'");
    for (; *text; text++)
        buf_add_bytes(line, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    buf_add(line, "' ");
}

const char *lending_shell_command(struct arena *arena, const char *command, char *const *entries,
                                  const char *library, const struct variables *parents)
{
    struct buf line = {.arena = arena};
    entries = lending_add_library(arena, lending_add_settings(arena, entries, parents), library,
                                  "sh", "sh");
    buf_add(&line, "export ");
    for (char *const *at = entries; *at; at++)
        if (handover_is_lent(*at) || str_after(*at, "LD_PRELOAD="))
            add_quoted(&line, *at);
    buf_add(&line, "; exec /bin/sh -c -- ");
    add_quoted(&line, command);
    buf_add(&line, "sh");
    return lending_fits((char *[]){buf_finish(&line), NULL}, entries) ? line.text : command;
}

static bool is_out_of_reach(struct arena *arena, const char *entry, const char *dir)
{
    const char *path = dir && *entry != '/' ? path_join(arena, dir, entry) : entry;
    return strchr(entry, '/') && !strchr(entry, '$') && sys_access(path, R_OK) != 0;
}

char *const *lending_take_back(struct arena *arena, char *const *entries, const char *library,
                               const char *dir, bool is_foreign)
{
    struct list kept = {0};
    bool is_taken = false;
    LIST_EACH_OF (const char, entry, str_split(arena, environment_preloads(entries), " :")) {
        if (str_equal(path_base(entry), path_base(library)) &&
            (is_foreign || is_out_of_reach(arena, entry, dir)))
            is_taken = true;
        else if (*entry)
            list_add(arena, &kept, entry);
    }
    return is_taken ? environment_with(arena, entries, "LD_PRELOAD",
                                       kept.count ? str_join(arena, kept, ":", SIZE_MAX) : NULL)
                    : NULL;
}
