#include "report/differences.h"

#include "cuda/catalogue.h"

/* Leaves out the sources that have the mark, and gives it to the rest if `marks`. */
static void sift(struct list *sources, const void *mark, bool marks)
{
    size_t kept = 0;
    LIST_EACH (struct writer, source, *sources) {
        if (source->mark != mark)
            sources->items[kept++] = source;
        source->mark = marks ? mark : source->mark;
    }
    sources->count = kept;
}

static void mark_all(struct list sources, const void *mark)
{
    LIST_EACH (struct writer, source, sources)
        source->mark = mark;
}

/* For each job, a list of its struct group. */
static struct list groups_by_job(const struct tally *tally, struct list variants)
{
    struct arena *arena = tally->arena;
    struct list jobs = {0};
    struct table known = {0};
    struct buf key = {.arena = arena};
    LIST_EACH (const struct variant, variant, variants) {
        LIST_EACH_OF (const struct writer, source, tally_sources_in(tally, &variant->sources)) {
            key.length = 0;
            buf_printf(&key, "%s\n%s\n%s", source->job, variant->path ? variant->path : "",
                       variant->release ? variant->release : "");
            if (!table_get(&known, source->job)) {
                list_add(arena, &jobs, ARENA_NEW(arena, struct list));
                table_put(arena, &known, source->job, jobs.items[jobs.count - 1]);
            }
            struct group *group = table_get(&known, buf_finish(&key));
            if (!group) {
                group = ARENA_COPY(
                    arena, ((struct group){.path = variant->path, .release = variant->release}));
                list_add(arena, table_get(&known, source->job), group);
                table_put(arena, &known, key.text, group);
            }
            list_add(arena, &group->sources, source);
        }
    }
    return jobs;
}

/* One process may load several copies, so a source differs only if it lacks the usual one. One that
 * got a file in the end is not among those that found none. */
static void compare(const struct tally *tally, const char *name, struct list groups,
                    struct list *differences)
{
    const struct group *usual = NULL;
    const void *has_a_file = ARENA_NEW(tally->arena, char);
    LIST_EACH (struct group, group, groups)
        sift(&group->sources, group, true);
    LIST_EACH (const struct group, group, groups)
        mark_all(group->path ? group->sources : (struct list){0}, has_a_file);
    LIST_EACH (struct group, group, groups) {
        if (!group->path)
            sift(&group->sources, has_a_file, false);
        usual = !usual || group->sources.count > usual->sources.count ? group : usual;
    }
    mark_all(usual ? usual->sources : (struct list){0}, usual);
    LIST_EACH (struct group, group, groups) {
        if (group != usual)
            sift(&group->sources, usual, false);
        if (group != usual && group->sources.count)
            list_add(tally->arena, differences,
                     ARENA_COPY(tally->arena, ((struct difference){name, usual, group})));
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
        LIST_EACH_OF (const struct list, groups,
                      subject->variants.count > 1 ? groups_by_job(tally, subject->variants)
                                                  : (struct list){0})
            compare(tally, subject->name, *groups, &differences);
    return differences;
}
