#include "common/shell.h"

const char *shell_quote(struct arena *arena, const char *string)
{
    bool plain = *string != '\0';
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
