#include "base/release.h"

enum {
    MAX_DIGITS = 6
};

struct release release_parse(const char *text, const char **end)
{
    struct release release = {0};
    const char *at = text;
    while (release.count < RELEASE_PARTS) {
        const char *digits = release.count ? at + 1 : at;
        if ((release.count && *at != '.') || !str_is_digit(*digits))
            break;
        int part = 0;
        for (at = digits; str_is_digit(*at) && at - digits < MAX_DIGITS; at++)
            part = part * 10 + (*at - '0');
        release.part[release.count++] = part;
    }
    memcpy(release.text, text, (size_t)(at - text));
    if (end)
        *end = at;
    return release;
}

int release_compare(const struct release *a, const struct release *b, int parts)
{
    for (int i = 0; i < parts && i < a->count && i < b->count; i++)
        if (a->part[i] != b->part[i])
            return a->part[i] < b->part[i] ? -1 : 1;
    return 0;
}

struct release release_cut(const struct release *release, int parts)
{
    struct release cut = *release;
    int seen = 0;
    if (release->count < parts)
        return (struct release){0};
    for (char *at = cut.text; *at && seen < parts; at++)
        if (*at == '.' && ++seen == parts)
            *at = '\0';
    return release_parse(cut.text, NULL);
}
