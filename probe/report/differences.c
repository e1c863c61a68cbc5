#include "report/differences.h"

#include "cuda/catalogue.h"

static void subtract(struct source_set *set, const struct source_set *other)
{
    for (size_t i = 0; i < set->word_count && i < other->word_count; i++) {
        set->size -= (size_t)__builtin_popcountll(set->words[i] & other->words[i]);
        set->words[i] &= ~other->words[i];
    }
}

static struct list groups_of(const struct tally *tally, struct list variants)
{
    struct list groups = {0};
    struct table by_file = {0};
    LIST_EACH (const struct variant, variant, variants) {
        const char *key = str_printf(tally->arena, "%s\n%s", variant->path ? variant->path : "",
                                     variant->release ? variant->release : "");
        struct group *group = table_get(&by_file, key);
        if (!group) {
            group = ARENA_NEW(tally->arena, struct group);
            *group = (struct group){.path = variant->path, .release = variant->release};
            list_add(tally->arena, &groups, group);
            table_put(tally->arena, &by_file, key, group);
        }
        struct list sources = tally_sources_in(tally, &variant->sources);
        LIST_EACH (const struct writer, source, sources)
            source_set_add(tally->arena, &group->sources, source->number);
    }
    /* A source that got a file in the end is not among those that found none. */
    LIST_EACH (struct group, without_file, groups)
        for (size_t i = 0; !without_file->path && i < groups.count; i++)
            if (groups.items[i] != without_file)
                subtract(&without_file->sources, &((struct group *)groups.items[i])->sources);
    return groups;
}

/* One process may load several copies, so a source differs only if it lacks the usual one. */
static void compare(const struct tally *tally, const struct subject *subject,
                    struct list *differences)
{
    struct list groups = groups_of(tally, subject->variants);
    const struct group *usual = NULL;
    LIST_EACH (const struct group, group, groups)
        if (!usual || group->sources.size > usual->sources.size)
            usual = group;
    LIST_EACH (struct group, group, groups) {
        if (group == usual)
            continue;
        subtract(&group->sources, &usual->sources);
        struct difference *difference = ARENA_NEW(tally->arena, struct difference);
        *difference = (struct difference){subject->name, usual, group};
        if (group->sources.size)
            list_add(tally->arena, differences, difference);
    }
}

/* A CUDA library is one subject under all its names, so that another major shows as a difference.
 */
static struct list merged_subjects(const struct tally *tally)
{
    struct arena *arena = tally->arena;
    struct list merged = {0};
    struct table by_stem = {0};
    LIST_EACH (const struct subject, subject, tally->subjects) {
        struct libname name = catalogue_name(subject->name);
        const char *key = name.row ? str_printf(arena, "%s.so", name.stem) : subject->name;
        struct subject *whole = table_get(&by_stem, key);
        if (whole) {
            whole->name = key;
        } else {
            whole = ARENA_NEW(arena, struct subject);
            whole->name = subject->name;
            table_put(arena, &by_stem, key, whole);
            list_add(arena, &merged, whole);
        }
        list_extend(arena, &whole->variants, subject->variants);
    }
    return merged;
}

struct list differences_find(const struct tally *tally)
{
    struct list differences = {0};
    struct list subjects = merged_subjects(tally);
    LIST_EACH (const struct subject, subject, subjects)
        if (subject->variants.count > 1)
            compare(tally, subject, &differences);
    return differences;
}
