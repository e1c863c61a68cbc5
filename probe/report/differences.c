#include "report/differences.h"

#include "cuda/catalogue.h"

static void subtract(struct source_set *set, const struct source_set *other)
{
    for (size_t i = 0; i < set->word_count && i < other->word_count; i++) {
        set->size -= (size_t)__builtin_popcountll(set->words[i] & other->words[i]);
        set->words[i] &= ~other->words[i];
    }
}

static struct list camps_of(const struct tally *tally, struct list variants)
{
    struct list camps = {0};
    struct table by_file = {0};
    LIST_EACH (const struct variant, variant, variants) {
        const char *key = str_printf(tally->arena, "%s\n%s", variant->path, variant->release);
        struct camp *camp = table_get(&by_file, key);
        if (!camp) {
            camp = ARENA_NEW(tally->arena, struct camp);
            *camp = (struct camp){.path = variant->path, .release = variant->release};
            list_add(tally->arena, &camps, camp);
            table_put(tally->arena, &by_file, key, camp);
        }
        struct list sources = tally_sources_in(tally, &variant->sources);
        LIST_EACH (const struct source, source, sources)
            source_set_add(tally->arena, &camp->sources, source->number);
    }
    /* A source that got a file in the end is not among those that found none. */
    LIST_EACH (struct camp, empty_handed, camps)
        for (size_t i = 0; !empty_handed->path && i < camps.count; i++)
            if (camps.items[i] != empty_handed)
                subtract(&empty_handed->sources, &((struct camp *)camps.items[i])->sources);
    return camps;
}

/* One process may load several copies, so a source differs only if it lacks the usual one. */
static void compare(const struct tally *tally, const struct subject *subject,
                    struct list *differences)
{
    struct list camps = camps_of(tally, subject->variants);
    const struct camp *usual = NULL;
    LIST_EACH (const struct camp, camp, camps)
        if (!usual || camp->sources.size > usual->sources.size)
            usual = camp;
    LIST_EACH (struct camp, camp, camps) {
        if (camp == usual)
            continue;
        subtract(&camp->sources, &usual->sources);
        struct difference *difference = ARENA_NEW(tally->arena, struct difference);
        *difference = (struct difference){subject->name, usual, camp};
        if (camp->sources.size)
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
