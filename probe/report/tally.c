#include "report/tally.h"

#include "base/path.h"
#include "base/version.h"

enum {
    MAX_NOTICES = 100
};

struct occurrence {
    const char *name, *path, *release, *reason;
    enum ending ending;
};

static bool source_set_has(const struct source_set *set, size_t number)
{
    return number / 64 < set->word_count && (set->words[number / 64] >> number % 64 & 1);
}

void source_set_add(struct arena *arena, struct source_set *set, size_t number)
{
    if (number / 64 >= set->word_count) {
        size_t count = number / 32 + 1;
        uint64_t *words = arena_alloc(arena, count * sizeof *words);
        if (set->word_count)
            memcpy(words, set->words, set->word_count * sizeof *words);
        set->words = words;
        set->word_count = count;
    }
    set->size += !source_set_has(set, number);
    set->words[number / 64] |= UINT64_C(1) << number % 64;
}

static const char *text_of(const json_t *record, const char *key)
{
    return json_string_value(json_object_get(record, key));
}

static const char *keep(struct tally *tally, const char *text)
{
    return text ? str_copy(tally->arena, text) : NULL;
}

static struct writer *source_for(struct tally *tally, const struct process_label *process)
{
    const char *host = process->host;
    const char *rank = process->rank;
    const char *job = process->job;
    long pid = process->pid;
    tally->key.length = 0;
    buf_printf(&tally->key, "%s\n%s\n%s\n%ld", job ? job : "", host ? host : "", rank ? rank : "",
               rank ? 0 : pid);
    struct writer *source = table_get(&tally->source_keys, buf_finish(&tally->key));
    if (!source) {
        source = ARENA_NEW(tally->arena, struct writer);
        *source = (struct writer){tally->sources.count, keep(tally, host ? host : "?"),
                                  keep(tally, rank), pid, .job = keep(tally, job ? job : "")};
        list_add(tally->arena, &tally->sources, source);
        table_put(tally->arena, &tally->source_keys, tally->key.text, source);
    }
    return source;
}

static struct writer *source_of(struct tally *tally, const json_t *record)
{
    return source_for(
        tally, &(struct process_label){.host = text_of(record, "host"),
                                       text_of(record, "rank"),
                                       text_of(record, "job"),
                                       (long)json_number_value(json_object_get(record, "pid"))});
}

static struct subject *subject_of(struct tally *tally, const char *name)
{
    struct subject *subject = table_get(&tally->subject_keys, name);
    if (!subject) {
        subject = ARENA_NEW(tally->arena, struct subject);
        subject->name = keep(tally, name);
        list_add(tally->arena, &tally->subjects, subject);
        table_put(tally->arena, &tally->subject_keys, name, subject);
    }
    return subject;
}

static void count(struct tally *tally, const struct writer *source, struct occurrence seen)
{
    const char *name = path_base(seen.name);
    tally->key.length = 0;
    buf_printf(&tally->key, "%s\n%d\n%s\n%s", name, (int)seen.ending, seen.path ? seen.path : "",
               seen.release ? seen.release : "");
    struct variant *variant = table_get(&tally->variant_keys, buf_finish(&tally->key));
    if (!variant) {
        variant = ARENA_NEW(tally->arena, struct variant);
        *variant = (struct variant){.ending = seen.ending,
                                    .path = keep(tally, seen.path),
                                    .release = keep(tally, seen.release),
                                    .reason = keep(tally, seen.reason)};
        table_put(tally->arena, &tally->variant_keys, tally->key.text, variant);
        list_add(tally->arena, &subject_of(tally, name)->variants, variant);
    }
    variant->lines++;
    source_set_add(tally->arena, &variant->sources, source->number);
}

/* A repair is logged before it is made, and so may be taken back by a later line. */
static void retract(struct tally *tally, const struct writer *source, const char *name,
                    const char *path)
{
    LIST_EACH_OF (struct variant, variant, subject_of(tally, path_base(name))->variants) {
        struct source_set *set = &variant->sources;
        if (variant->ending != ENDING_REDIRECTED || !str_equal(variant->path, path) ||
            !source_set_has(set, source->number))
            continue;
        set->words[source->number / 64] &= ~(UINT64_C(1) << source->number % 64);
        set->size--;
        variant->lines--;
    }
}

static bool add_lookup(struct tally *tally, const json_t *record)
{
    const char *action = text_of(record, "action");
    struct occurrence seen = {text_of(record, "name"), text_of(record, "path"),
                              text_of(record, "release"), text_of(record, "reason"), ENDING_LOADED};
    if (!seen.name || !action)
        return false;
    if (str_after(action, "would-")) {
        seen.path = text_of(record, "found");
        seen.release = NULL;
        seen.ending = text_of(record, "fault") ? ENDING_FAULT : ENDING_LOADED;
    } else if (str_equal(action, "redirect")) {
        seen.ending = ENDING_REDIRECTED;
    } else if (str_equal(action, "block")) {
        seen.ending = ENDING_BLOCKED;
    } else if (json_is_true(json_object_get(record, "certain")) || str_equal(action, "failed")) {
        seen.ending = ENDING_FAULT;
    }
    const struct writer *source = source_of(tally, record);
    if (text_of(record, "retracts"))
        retract(tally, source, seen.name, text_of(record, "retracts"));
    if (seen.ending == ENDING_LOADED && !seen.path)
        seen.ending = ENDING_PROBED;
    if (!str_equal(action, "keep") || seen.path)
        count(tally, source, seen);
    return true;
}

/* Only a missing function of the driver is worth more than a count. */
static void add_symbol(struct tally *tally, const json_t *record)
{
    const struct writer *source = source_of(tally, record);
    const char *name = text_of(record, "name");
    tally->symbols++;
    tally->missing_symbols += str_equal(text_of(record, "action"), "missing");
    if (name && text_of(record, "fault"))
        count(tally, source,
              (struct occurrence){name, .reason = text_of(record, "reason"), ENDING_PROBED});
}

static void add_probe(struct tally *tally, const json_t *record)
{
    const struct writer *source = source_of(tally, record);
    const json_t *library;
    size_t i;
    json_array_foreach (json_object_get(record, "libraries"), i, library)
        if (text_of(library, "name") && text_of(library, "path"))
            count(tally, source,
                  (struct occurrence){text_of(library, "name"), text_of(library, "path"),
                                      text_of(library, "version"), "seen by the probe",
                                      ENDING_LOADED});
    struct occurrence seen = {.name = "cudaresolve-probe", .path = "passed"};
    if (!json_is_true(json_object_get(record, "passed"))) {
        const char *fields[] = {text_of(record, "stage"), text_of(record, "error"),
                                text_of(record, "cause"), text_of(record, "remedy")};
        for (i = 0; i < COUNT_OF(fields); i++)
            fields[i] = fields[i] ? fields[i] : "?";
        const char *reason = str_printf(tally->arena, "stage %s: %s; %s; %s", fields[0], fields[1],
                                        fields[2], fields[3]);
        seen = (struct occurrence){seen.name, text_of(record, "id"), NULL, reason, ENDING_FAULT};
    }
    count(tally, source, seen);
}

bool tally_add(struct tally *tally, const json_t *record)
{
    const char *event = text_of(record, "event");
    double version = json_number_value(json_object_get(record, "v"));
    const char *reason = text_of(record, "reason");
    if (!event || version < 1 || version > CUDARESOLVE_JSON_VERSION)
        return false;
    if (str_glob_any("dlopen dlmopen needed", event))
        return add_lookup(tally, record);
    if (str_glob_any("dlsym dlvsym", event))
        add_symbol(tally, record);
    else if (str_equal(event, "probe"))
        add_probe(tally, record);
    else if (str_equal(event, "call"))
        source_of(tally, record);
    else if (!str_glob_any("notice dlerror unwatched exec", event))
        return false;
    if (str_equal(event, "notice") && reason && tally->notices.count < MAX_NOTICES &&
        table_first_time(tally->arena, &tally->notice_keys, reason))
        list_add(tally->arena, &tally->notices, keep(tally, reason));
    return true;
}

void tally_add_answer(struct tally *tally, const struct process_label *process, const char *answer)
{
    tally->answers++;
    count(tally, source_for(tally, process),
          (struct occurrence){"driver", answer, .ending = ENDING_ANSWERED});
}

struct list tally_sources_in(const struct tally *tally, const struct source_set *set)
{
    struct list sources = {0};
    for (size_t word = 0; word < set->word_count; word++)
        for (uint64_t bits = set->words[word]; bits; bits &= bits - 1)
            list_add(tally->arena, &sources,
                     tally->sources.items[word * 64 + (size_t)__builtin_ctzll(bits)]);
    return sources;
}

bool tally_has_faults(const struct tally *tally)
{
    LIST_EACH (const struct subject, subject, tally->subjects)
        LIST_EACH (const struct variant, variant, subject->variants)
            if (variant->ending == ENDING_FAULT)
                return true;
    return false;
}
