#include "doctor/facts/requirement.h"

#include "loader/elf.h"

enum {
    MAX_NESTING = 32
};

/* Reads an environment marker. A comparison that says nothing of the platform counts as true. */
struct marker {
    struct arena *arena;
    const char *at, *extra;
};

static bool take(struct marker *marker, const char *word)
{
    const char *rest = str_after(marker->at + strspn(marker->at, " \t"), word);
    marker->at = rest ? rest : marker->at;
    return rest != NULL;
}

static const char *take_operand(struct marker *marker)
{
    const char *stops = take(marker, "\"") ? "\"" : take(marker, "'") ? "'" : " \t()=!<>~";
    marker->at += stops[1] ? strspn(marker->at, " \t") : 0;
    const char *word = str_slice(marker->arena, marker->at, strcspn(marker->at, stops));
    marker->at += strlen(word);
    marker->at += !stops[1] && *marker->at;
    return word;
}

static bool comparison(struct marker *marker)
{
    static const char *const facts[][2] = {{"sys_platform", "linux"},
                                           {"platform_system", "Linux"},
                                           {"os_name", "posix"},
                                           {"platform_machine", ELF_HOST_NAME}};
    const char *variable = take_operand(marker);
    bool equal = take(marker, "==");
    bool unequal = !equal && take(marker, "!=");
    take(marker, "not ");
    take(marker, "in ");
    marker->at += strspn(marker->at, " =<>~");
    const char *value = take_operand(marker);
    if (str_equal(variable, "extra") && equal)
        marker->extra = value;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (str_equal(variable, facts[i][0]) && (equal || unequal))
            return str_equal(value, facts[i][1]) == equal;
    return true;
}

static bool expression(struct marker *marker, int depth)
{
    bool any = false;
    do {
        bool all = true;
        do {
            bool nested = depth < MAX_NESTING && take(marker, "(");
            all &= nested ? expression(marker, depth + 1) : comparison(marker);
            if (nested)
                take(marker, ")");
        } while (take(marker, "and"));
        any |= all;
    } while (take(marker, "or"));
    return any;
}

const char *requirement_name(struct arena *arena, const char *name)
{
    char *plain = str_copy(arena, name);
    for (char *at = plain; *at; at++)
        *at = (char)(str_is_letter(*at) ? *at | 0x20 : strchr("_.", *at) ? '-' : *at);
    return plain;
}

struct requirement requirement_parse(struct arena *arena, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strcspn(text, " \t[(<>=!~;@");
    struct requirement requirement = {requirement_name(arena, str_slice(arena, text, length)),
                                      .applies = true};
    struct buf constraint = {.arena = arena};
    const char *at = text + length + strspn(text + length, " \t");
    if (*at == '[')
        at += strcspn(at, "]");
    for (bool is_url = strchr(at, '@'); *at && *at != ';'; at++)
        if (!is_url && !strchr(" \t]()", *at))
            buf_add_bytes(&constraint, at, 1);
    requirement.constraint = buf_finish(&constraint);
    if (*at) {
        struct marker marker = {arena, .at = at + 1};
        requirement.applies = expression(&marker, 0);
        requirement.extra = marker.extra;
    }
    return requirement;
}

static bool clause_allows(const char *clause, const struct release *release)
{
    struct release bound = release_parse(clause + strspn(clause, "<>=!~"), NULL);
    int order = release_compare(release, &bound, RELEASE_PARTS);
    bool has_room_below = false;
    for (int i = release->count; i < bound.count; i++)
        has_room_below |= bound.part[i] > 0;
    if (str_after(clause, "~="))
        return order >= 0 && release_compare(release, &bound, bound.count - 1) == 0;
    if (*clause == '<')
        return order < 0 || (order == 0 && (clause[1] == '=' || has_room_below));
    return *clause == '>' ? order >= 0 : *clause != '=' || order == 0;
}

bool requirement_allows(struct arena *arena, const char *constraint, const struct release *release)
{
    LIST_EACH_OF (const char, clause, str_split(arena, constraint, ","))
        if (release->count && !clause_allows(clause, release))
            return false;
    return true;
}
