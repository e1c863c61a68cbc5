#include "common/tidy.h"

#include "base/path.h"

#include <sys/stat.h>

/* A path may hold spaces, so it is taken to start at the last word that starts with a slash. */
static char *start_of_path(char *text, char *at)
{
    for (; at > text; at--)
        if (*at == '/' && strchr(" (:", at[-1]))
            break;
    return at;
}

static bool is_plain_dir(const char *path)
{
    struct stat status;
    return *path == '/' && lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *tidy_text(struct arena *arena, const char *text)
{
    if (!text || (!strstr(text, "/.") && !strstr(text, "//")))
        return text;
    char *copy = arena_alloc(arena, strlen(text) + 1);
    char *end = copy;
    while (*text) {
        *end = '\0';
        const char *rest = str_after(text, "/..");
        bool goes_up = rest && (*rest == '/' || *rest == ' ' || !*rest);
        if (goes_up && !str_ends(copy, "/..") && is_plain_dir(start_of_path(copy, end))) {
            end = strrchr(copy, '/');
            text = rest;
        } else if (str_after(text, "/./") ||
                   (str_after(text, "//") && end > copy && str_is_word(end[-1]))) {
            text += text[1] == '.' ? 2 : 1;
        } else {
            *end++ = *text++;
        }
    }
    *end = '\0';
    return copy;
}

const char *tidy_path(struct arena *arena, const char *path)
{
    const char *dir = *path ? path_real(arena, path_dir(arena, path)) : NULL;
    return dir ? path_join(arena, dir, path_base(path)) : path;
}
