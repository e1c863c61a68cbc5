#include "hook/exec/handover.h"

#include "base/handover.h"
#include "base/path.h"
#include "base/sys.h"
#include "hook/mapped.h"
#include "hook/objects.h"
#include "loader/generated.h"

#include <linux/prctl.h>

/* Cuts the value down to what children inherit. Returns false if it is no handover. */
static bool cut_preloads(char *value)
{
    struct handover parts = handover_parts(value);
    if (!parts.lasting)
        return false;
    size_t length = (size_t)(parts.after - parts.lasting) - strlen(HANDOVER_MARK);
    memmove(value, parts.lasting, length);
    value[length] = '\0';
    return true;
}

/* Auditors have run by now, and the loader itself points to the other two values. */
static bool has_been_read(char *const *environment)
{
    for (; *environment; environment++)
        if (str_glob_any("LD_AUDIT=* LD_PROFILE* LD_ORIGIN_PATH=*", *environment))
            return true;
    return mapped_entry(objects_program(), DT_AUDIT) ||
           mapped_entry(objects_program(), DT_DEPAUDIT);
}

/* Readers of /proc/PID/environ stop at an empty entry. So the strings close up, or else the room
 * between them becomes a word with no "=". */
static void close_gaps(char **environment, char *start, char *end, bool may_move)
{
    for (char **at = environment; *at; at++) {
        if (may_move)
            *at = memmove(start, *at, strlen(*at) + 1);
        else if (*at - start > 1)
            memset(start, '_', (size_t)(*at - start - 1));
        start = *at + strlen(*at) + 1;
    }
    memset(start, 0, (size_t)(end - start));
}

/* As unsetenv would, before libc has the array. Some programs look for the auxiliary vector right
 * behind it, so the room is filled with entries that mean nothing. */
static void remove_lent_entries(char **environment, bool with_preload)
{
    char **to = environment;
    char **end = environment;
    for (; *end; end++)
        if (!handover_is_lent(*end) && !(with_preload && str_equal(*end, "LD_PRELOAD=")))
            *to++ = *end;
    for (size_t i = 0; i < (size_t)(end - to); i++)
        to[i] = i % 2 && (end - to) % 2 == 0 ? (char *)AT_IGNORE : NULL;
}

static bool is_named(const char *names, const char *path)
{
    const char *base = path_base(path);
    for (const char *at = names; *base && (at = strstr(at + 1, base));)
        if (at[-1] == '/' && at[strlen(base)] == '/')
            return true;
    return false;
}

bool handover_is_for_another(char *const *environment, const char *executed, char *const *arguments)
{
    const char *names = NULL;
    /* A restart that is taken by the wrong process would be made again, without end. */
    bool is_passed_on = false;
    for (; *environment; environment++) {
        names = str_after(*environment, HANDOVER_FOR "=/") ? strchr(*environment, '/') : names;
        is_passed_on |= str_after(*environment, HANDOVER_NAME "=") != NULL;
    }
    if (!names || !executed || is_named(names, executed))
        return false;
    while (*arguments && *++arguments)
        is_passed_on |= is_named(names, *arguments);
    return is_passed_on;
}

void handover_finish(char **environment, bool may_move)
{
    char *start = *environment;
    char *end = start;
    bool is_one_block = true;
    bool is_handover = false;
    bool with_preload = false;
    for (char **at = environment; *at; at++) {
        is_one_block &= *at == end;
        end = *at + strlen(*at) + 1;
        with_preload |= str_equal(*at, HANDOVER_LENT_PRELOAD);
        is_handover |= handover_is_lent(*at) || cut_preloads((char *)str_after(*at, "LD_PRELOAD="));
        if (str_after(*at, HANDOVER_NAME "="))
            sys_call(SYS_prctl, PR_SET_NAME, (long)str_after(*at, HANDOVER_NAME "="), 0, 0);
    }
    if (!is_handover)
        return;
    remove_lent_entries(environment, with_preload);
    if (is_one_block)
        close_gaps(environment, start, end, may_move && !has_been_read(environment));
    for (const struct link_map *map = objects_program(); map; map = map->l_next)
        if (generated_is_marked(mapped_table(map, DT_STRTAB)))
            generated_remove_inherited(map->l_name);
}
