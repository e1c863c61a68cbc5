#include "base/str.h"

#include <errno.h>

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

char *str_printf(struct arena *arena, const char *format, ...)
{
    struct buf buf = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&buf, format, arguments);
    va_end(arguments);
    return buf_finish(&buf);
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

const char *str_shell_quote(struct arena *arena, const char *string)
{
    bool plain = *string != '\0';
    for (const char *at = string; *at; at++)
        plain &= str_is_word(*at) || strchr("/.,:+-=@%", *at);
    if (plain)
        return string;
    return str_printf(arena, "'%s'",
                      str_join(arena, str_split(arena, string, "'"), "'\\''", SIZE_MAX));
}

const char *str_variable(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *rest = str_after(*environment, name);
        if (rest && *rest == '=')
            return rest[1] ? rest + 1 : NULL;
    }
    return NULL;
}

const char *str_error(int number)
{
    static const struct {
        int number;
        char text[36];
    } errors[] = {
        {ENOENT, "no such file or directory"},
        {EACCES, "permission denied"},
        {EPERM, "operation not permitted"},
        {ENOTDIR, "part of the path is not a directory"},
        {EISDIR, "it is a directory"},
        {ELOOP, "too many levels of symbolic links"},
        {ENAMETOOLONG, "the path is too long"},
        {ENOSPC, "no space left on the device"},
        {EDQUOT, "disk quota exceeded"},
        {EROFS, "read-only file system"},
        {EFBIG, "the file is too large"},
        {ENXIO, "it is not a regular file"},
        {EPIPE, "nothing reads it"},
        {EAGAIN, "its reader has stalled"},
        {EMFILE, "too many open files"},
        {ENOMEM, "out of memory"},
    };
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].number == number)
            return errors[i].text;
    return "input/output error";
}
