#include "formats/hostlist.h"

#include "base/table.h"

#include <stdlib.h>

enum {
    MAX_DIGITS = 9
};

/* A name, split at the last number of its first label: "gpu", "07" and ".cluster". */
struct numbered {
    const char *stem, *digits, *rest;
};

static struct numbered split(struct arena *arena, const char *name)
{
    size_t end = strcspn(name, ".");
    while (end && !str_is_digit(name[end - 1]))
        end--;
    size_t start = end;
    while (start && str_is_digit(name[start - 1]))
        start--;
    if (start == end || end - start > MAX_DIGITS)
        return (struct numbered){name, "", ""};
    return (struct numbered){str_slice(arena, name, start),
                             str_slice(arena, name + start, end - start), name + end};
}

static bool is_alike(struct numbered one, struct numbered other)
{
    return *one.digits && *other.digits && str_equal(one.stem, other.stem) &&
           str_equal(one.rest, other.rest);
}

/* A range pads its numbers to the width of its first. */
static bool follows(const char *first, const char *last, const char *next)
{
    bool has_same_padding =
        strlen(next) == strlen(first) || (*next != '0' && strlen(next) > strlen(first));
    return has_same_padding && strtol(next, NULL, 10) == strtol(last, NULL, 10) + 1;
}

static int in_natural_order(const void *a, const void *b)
{
    return strverscmp(a, b);
}

struct list hostlist_sorted(struct arena *arena, struct list names)
{
    struct list sorted = {0};
    struct table seen = {0};
    LIST_EACH (const char, name, names)
        if (name && table_first_time(arena, &seen, name))
            list_add(arena, &sorted, name);
    list_sort(sorted, in_natural_order);
    return sorted;
}

static const char *ranges_of(struct arena *arena, struct list numbers)
{
    struct list ranges = {0};
    for (size_t i = 0; i < numbers.count; i++) {
        const char *first = numbers.items[i];
        while (i + 1 < numbers.count && follows(first, numbers.items[i], numbers.items[i + 1]))
            i++;
        const char *last = numbers.items[i];
        list_add(arena, &ranges, last == first ? first : str_printf(arena, "%s-%s", first, last));
    }
    return str_join(arena, ranges, ",", SIZE_MAX);
}

const char *hostlist_text(struct arena *arena, struct list names)
{
    struct list groups = {0};
    names = hostlist_sorted(arena, names);
    for (size_t i = 0; i < names.count; i++) {
        struct numbered first = split(arena, names.items[i]);
        struct list numbers = list_of(arena, first.digits);
        while (i + 1 < names.count && is_alike(first, split(arena, names.items[i + 1])))
            list_add(arena, &numbers, split(arena, names.items[++i]).digits);
        bool is_plain = numbers.count == 1 || (!*first.stem && !*first.rest);
        list_add(arena, &groups,
                 str_printf(arena, is_plain ? "%s%s%s" : "%s[%s]%s", first.stem,
                            ranges_of(arena, numbers), first.rest));
    }
    return str_join(arena, groups, ",", SIZE_MAX);
}
