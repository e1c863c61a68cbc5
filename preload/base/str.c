#include "base/str.h"

bool str_equal_any_case(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !(str_is_letter(*a) && (*a ^ *b) == 0x20))
            return false;
    return *a == *b;
}

const char *str_after(const char *string, const char *prefix)
{
    for (; *prefix; string++, prefix++)
        if (*string != *prefix)
            return NULL;
    return string;
}

bool str_ends(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

/* Matches one character against the pattern's first element; returns the rest or NULL. */
static const char *match_one(const char *pattern, const char *end, char c)
{
    if (*pattern != '[')
        return *pattern == '?' || *pattern == c ? pattern + 1 : NULL;
    const char *at = pattern + 1;
    bool negated = at < end && (*at == '!' || *at == '^');
    bool matched = false;
    at += negated;
    for (const char *first = at; at < end && (*at != ']' || at == first); at++) {
        bool range = at + 2 < end && at[1] == '-' && at[2] != ']';
        matched |= range ? c >= at[0] && c <= at[2] : c == *at;
        at += range ? 2 : 0;
    }
    if (at == end)
        return c == '[' ? pattern + 1 : NULL;
    return matched != negated ? at + 1 : NULL;
}

/* Only the last star is ever retried, so the time is at most quadratic. */
static bool glob_span(const char *pattern, const char *end, const char *string)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*string) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = string;
            continue;
        }
        pattern = pattern < end ? match_one(pattern, end, *string) : NULL;
        if (pattern) {
            string++;
        } else if (after_star) {
            pattern = after_star;
            string = ++retry;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

bool str_glob(const char *pattern, const char *string)
{
    return glob_span(pattern, pattern + strlen(pattern), string);
}

bool str_glob_any(const char *patterns, const char *string)
{
    while (*patterns) {
        const char *end = patterns;
        while (*end && *end != ' ')
            end++;
        if (glob_span(patterns, end, string))
            return true;
        patterns = end + (*end == ' ');
    }
    return false;
}

/* FNV-1a, then mixed: callers take slots from bits that its last bytes would barely reach. */
uint64_t str_hash(uint64_t seed, const char *string)
{
    uint64_t hash = seed ^ 0xcbf29ce484222325;
    for (; string && *string; string++)
        hash = (hash ^ (unsigned char)*string) * 0x100000001b3;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

char *str_slice(struct arena *arena, const char *start, size_t length)
{
    char *copy = arena_scratch(arena, length + 1);
    memcpy(copy, start, length);
    copy[length] = '\0';
    return copy;
}

char *str_copy(struct arena *arena, const char *string)
{
    return str_slice(arena, string, strlen(string));
}

char *str_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    struct buf buf = {.arena = arena};
    buf_vprintf(&buf, format, arguments);
    return buf_finish(&buf);
}

char *str_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = str_vprintf(arena, format, arguments);
    va_end(arguments);
    return string;
}

struct list str_split(struct arena *arena, const char *string, const char *separators)
{
    struct list fields = {0};
    if (!string || !*string)
        return fields;
    char *at = str_copy(arena, string);
    list_add(arena, &fields, at);
    for (; *at; at++) {
        if (strchr(separators, *at)) {
            *at = '\0';
            list_add(arena, &fields, at + 1);
        }
    }
    return fields;
}

char *str_join(struct arena *arena, struct list strings, const char *separator, size_t most)
{
    struct buf buf = {.arena = arena};
    for (size_t i = 0; i < strings.count && i < most; i++)
        buf_printf(&buf, "%s%s", i ? separator : "", (const char *)strings.items[i]);
    if (strings.count > most)
        buf_printf(&buf, " and %zu more", strings.count - most);
    return buf_finish(&buf);
}
