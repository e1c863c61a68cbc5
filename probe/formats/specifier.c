#include "formats/specifier.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#define OPERATORS "<>=!~"
#define LAST "99999"

enum {
    MAX_PARTS = 12,
    NO_PHASE = 3
};

struct version {
    long epoch, part[MAX_PARTS];
    int count;
    long phase, pre, post, dev; /* the last two are -1 if it has none */
    const char *local;          /* or NULL */
};

static long take_number(const char **at)
{
    return str_is_digit(**at) ? strtol(*at, (char **)at, 10) : 0;
}

/* Takes such as ".post1", and returns the index of its word; or -1. */
static int take_suffix(const char **at, const char *const *words, long *number)
{
    const char *rest = *at + (**at && strchr("._-", **at));
    for (int i = 0; words[i]; i++) {
        if (strncasecmp(rest, words[i], strlen(words[i])) != 0)
            continue;
        rest += strlen(words[i]);
        *at = rest + (*rest && strchr("._-", *rest) && str_is_digit(rest[1]));
        *number = take_number(at);
        return i;
    }
    return -1;
}

static bool parse(const char *at, struct version *version)
{
    static const char *const phases[] = {"alpha", "beta", "preview", "a", "b",
                                         "pre",   "c",    "rc",      NULL};
    *version = (struct version){.phase = NO_PHASE, .post = -1, .dev = -1};
    at += strspn(at, " \t");
    at += *at == 'v' || *at == 'V';
    if (str_is_digit(*at) && at[strspn(at, "0123456789")] == '!') {
        version->epoch = take_number(&at);
        at++;
    }
    while (version->count < MAX_PARTS && str_is_digit(*at)) {
        version->part[version->count++] = take_number(&at);
        at += *at == '.' && str_is_digit(at[1]);
    }
    int phase = take_suffix(&at, phases, &version->pre);
    version->phase = phase < 0 ? NO_PHASE : phase < 6 ? phase % 3 : 2;
    if (*at == '-' && str_is_digit(at[1]) && ++at)
        version->post = take_number(&at);
    else
        take_suffix(&at, (const char *const[]){"post", "rev", "r", NULL}, &version->post);
    take_suffix(&at, (const char *const[]){"dev", NULL}, &version->dev);
    version->local = *at == '+' && at[1] ? at + 1 : NULL;
    return version->count && (version->local || !at[strspn(at, " \t")]);
}

static int sign(long a, long b)
{
    return (a > b) - (a < b);
}

static int order_of_parts(const struct version *a, const struct version *b, int count)
{
    int order = sign(a->epoch, b->epoch);
    for (int i = 0; !order && i < count; i++)
        order = sign(a->part[i], b->part[i]);
    return order;
}

/* 1.0.dev1 comes before 1.0a1. */
static long phase_of(const struct version *version)
{
    return version->phase == NO_PHASE && version->post < 0 && version->dev >= 0 ? -1
                                                                                : version->phase;
}

static int order_of(const struct version *a, const struct version *b)
{
    const int orders[] = {order_of_parts(a, b, MAX_PARTS), sign(phase_of(a), phase_of(b)),
                          sign(a->pre, b->pre), sign(a->post, b->post),
                          sign(a->dev < 0 ? LONG_MAX : a->dev, b->dev < 0 ? LONG_MAX : b->dev)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* "<1.0" shuts out the pre-releases of 1.0, and ">1.0" its post-releases. */
static bool is_beyond(char relation, struct version has, struct version bound)
{
    if (relation == '<' && bound.phase == NO_PHASE && bound.dev < 0)
        bound.dev = 0;
    if (relation == '>' && bound.post < 0 && bound.dev < 0)
        has.post = -1;
    return order_of(&has, &bound) == (relation == '<' ? -1 : 1);
}

static enum truth clause_holds(struct arena *arena, const char *clause, const char *version)
{
    struct version has, bound;
    clause += strspn(clause, " \t");
    const char *relation = str_slice(arena, clause, strspn(clause, OPERATORS));
    const char *text = clause + strlen(relation);
    bool is_prefix = str_ends(text, ".*");
    bool is_equality = str_glob_any("== !=", relation);
    if (str_equal(relation, "==="))
        return str_equal_any_case(text, version);
    if (!parse(version, &has) ||
        !parse(is_prefix ? str_slice(arena, text, strlen(text) - 2) : text, &bound) ||
        ((is_prefix || bound.local) && !is_equality))
        return TRUTH_UNKNOWN;
    int order = is_prefix ? order_of_parts(&has, &bound, bound.count) : order_of(&has, &bound);
    if (is_equality)
        return (!order &&
                (!bound.local || (has.local && str_equal_any_case(has.local, bound.local)))) ==
               (*relation == '=');
    if (str_equal(relation, "~=") && bound.count > 1)
        return order >= 0 && !order_of_parts(&has, &bound, bound.count - 1);
    if (str_glob("[<>]=", relation))
        return *relation == '<' ? order <= 0 : order >= 0;
    return str_glob("[<>]", relation) ? is_beyond(*relation, has, bound) : TRUTH_UNKNOWN;
}

enum truth specifier_holds(struct arena *arena, const char *constraint, const char *version)
{
    enum truth all = TRUTH_YES;
    LIST_EACH_OF (const char, clause, str_split(arena, constraint, ",")) {
        enum truth truth = *clause ? clause_holds(arena, clause, version) : TRUTH_YES;
        all = all == TRUTH_UNKNOWN || truth == TRUTH_YES ? all : truth;
    }
    return all;
}

/* The versions at which the constraint's verdict can change. */
static struct list edges_of(struct arena *arena, const char *constraint)
{
    struct list edges = list_of(arena, LAST);
    LIST_EACH_OF (const char, clause, str_split(arena, constraint, ",")) {
        const char *text = clause + strspn(clause, OPERATORS " ");
        struct release bound = release_parse(text, NULL);
        list_add(arena, &edges, text);
        for (int parts = 1; parts <= bound.count; parts++) {
            const char *start =
                parts > 1 ? str_printf(arena, "%s.", release_cut(&bound, parts - 1).text) : "";
            for (int part = bound.part[parts - 1]; part >= 0 && part >= bound.part[parts - 1] - 1;
                 part--)
                list_add(arena, &edges, str_printf(arena, "%s%d." LAST, start, part));
        }
    }
    return edges;
}

const char *specifier_highest(struct arena *arena, const char *constraint)
{
    const char *highest = NULL;
    struct version best, version;
    LIST_EACH_OF (const char, edge, edges_of(arena, constraint)) {
        if (!parse(edge, &version) || specifier_holds(arena, constraint, edge) != TRUTH_YES ||
            (highest && order_of(&version, &best) <= 0))
            continue;
        highest = edge;
        best = version;
    }
    return highest;
}

bool specifier_wants_later(struct arena *arena, const char *constraint, const char *version)
{
    return specifier_highest(
        arena, str_printf(arena, "%s,>%s", constraint, specifier_public(arena, version)));
}

const char *specifier_public(struct arena *arena, const char *version)
{
    return str_slice(arena, version, strcspn(version, "+"));
}
