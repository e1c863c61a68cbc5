#include "places/manifest.h"

#include <string.h>

static void unescape(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && at[1] && strchr("snb", at[1]))
            *out++ = (char)(*++at == 's' ? ' ' : *at == 'n' ? '\n' : '\\');
        else
            *out++ = *at;
    }
    *out = '\0';
}

bool manifest_parse_line(char *line, size_t length, struct manifest_entry *entry)
{
    bool escaped = *line == ' ';
    entry->name = line + escaped;
    char *space = memchr(entry->name, ' ', length - escaped);
    if (!space || space == entry->name)
        return false;
    *space = '\0';
    entry->target = space + 1;
    if (escaped) {
        unescape(entry->name);
        unescape(entry->target);
        space = entry->name + strlen(entry->name);
    }
    for (entry->base = space; entry->base > entry->name && entry->base[-1] != '/';)
        entry->base--;
    return true;
}
