#include "formats/shell.h"

static bool is_plain_for_printf(char c)
{
    return c >= ' ' && c <= '~' && !strchr("%\\'-!", c);
}

/* What a terminal would not show as it is cannot be copied from one. */
static const char *through_printf(struct arena *arena, const char *string)
{
    struct buf text = {.arena = arena};
    size_t length = strlen(string);
    while (length && string[length - 1] == '\n')
        length--;
    buf_add(&text, "\"$(printf '");
    for (size_t i = 0; i < length; i++)
        buf_printf(&text, is_plain_for_printf(string[i]) ? "%c" : "\\%03o",
                   (unsigned char)string[i]);
    buf_add(&text, "')\"");
    /* The substitution would drop these. */
    if (string[length])
        buf_printf(&text, "'%s'", string + length);
    return buf_finish(&text);
}

const char *shell_quote(struct arena *arena, const char *string)
{
    struct buf shown = {.arena = arena};
    buf_add_printable(&shown, string);
    if (!str_equal(buf_finish(&shown), string))
        return through_printf(arena, string);
    /* zsh takes =NAME for the path of a command, also after a colon in an assignment. */
    bool plain = *string && *string != '=' && !strstr(string, ":=");
    for (const char *at = string; *at; at++)
        plain &= str_is_word(*at) || strchr("/.,:+-=@%", *at);
    if (plain)
        return string;
    return str_printf(arena, "'%s'",
                      str_join(arena, str_split(arena, string, "'"), "'\\''", SIZE_MAX));
}

const char *shell_command(struct arena *arena, struct list words)
{
    struct list quoted = {0};
    LIST_EACH (const char, word, words)
        list_add(arena, &quoted, shell_quote(arena, word));
    return str_join(arena, quoted, " ", SIZE_MAX);
}

const char *shell_escape(struct arena *arena, const char *text, const char *special)
{
    struct buf escaped = {.arena = arena};
    for (; text && *text; text++)
        buf_printf(&escaped, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    return buf_finish(&escaped);
}
