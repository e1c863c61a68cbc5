#include "report/summary.h"

#include "base/version.h"
#include "cuda/catalogue.h"
#include "report/differences.h"

enum {
    SOURCES_SHOWN = 10,
    OTHERS_SHOWN = 12
};

static const struct {
    const char *key, *heading;
} sections[VERDICT_COUNT] = {
    [VERDICT_LOADED] = {"loaded", "Loaded"},
    [VERDICT_REDIRECTED] = {"redirected", "Redirected"},
    [VERDICT_BLOCKED] = {"blocked", "Blocked"},
    [VERDICT_FAULT] = {"faults", "Missed or wrong, and not repaired"},
    [VERDICT_PROBED] = {"probed", "Asked for and not found, which is often harmless"},
};

static const char *source_names(const struct tally *tally, const struct source_set *set)
{
    struct list sources = tally_sources_in(tally, set);
    struct list names = {0};
    LIST_EACH (const struct source, source, sources)
        list_add(tally->arena, &names,
                 source->rank
                     ? str_printf(tally->arena, "rank %s on %s", source->rank, source->host)
                     : str_printf(tally->arena, "pid %ld on %s", source->pid, source->host));
    return str_join(tally->arena, names, ", ", SOURCES_SHOWN);
}

static const char *file_text(struct arena *arena, const char *path, const char *release)
{
    if (!path)
        return "not found";
    return release ? str_printf(arena, "%s (%s)", path, release) : path;
}

static void add_line(struct buf *out, const char *indent, const char *text)
{
    buf_add(out, indent);
    buf_add_printable(out, text);
    buf_add(out, "\n");
}

static void write_variant(struct buf *out, const struct tally *tally, const char *name,
                          const struct variant *variant)
{
    struct arena *arena = tally->arena;
    const char *text =
        str_printf(arena, "%s: %s", name, file_text(arena, variant->path, variant->release));
    if (tally->sources.count > 1)
        text =
            str_printf(arena, "%s [%zu of %zu]", text, variant->sources.size, tally->sources.count);
    add_line(out, "  ", text);
    if (variant->verdict != VERDICT_LOADED && variant->reason)
        add_line(out, "      ", variant->reason);
    if (variant->verdict == VERDICT_FAULT && variant->sources.size < tally->sources.count)
        add_line(out, "      in ", source_names(tally, &variant->sources));
}

/* Questions, and libraries that are not CUDA's, are folded into one line. */
static void write_section(struct buf *out, const struct tally *tally, enum verdict verdict)
{
    struct buf body = {.arena = tally->arena};
    struct list folded = {0};
    LIST_EACH (const struct subject, subject, tally->subjects) {
        bool fold = verdict == VERDICT_PROBED ||
                    (verdict == VERDICT_LOADED && !catalogue_knows(subject->name) &&
                     !str_glob_any("libnvrtc* libcuda cudaresolve-probe", subject->name));
        bool seen = false;
        LIST_EACH (const struct variant, variant, subject->variants) {
            seen |= variant->verdict == verdict;
            if (variant->verdict == verdict && !fold)
                write_variant(&body, tally, subject->name, variant);
        }
        if (seen && fold)
            list_add(tally->arena, &folded, subject->name);
    }
    if (folded.count)
        add_line(&body, "  ", str_join(tally->arena, folded, ", ", OTHERS_SHOWN));
    if (body.length)
        buf_printf(out, "\n%s:\n%s", sections[verdict].heading, buf_finish(&body));
}

static void write_text(struct buf *out, const struct tally *tally, struct list differences)
{
    struct arena *arena = tally->arena;
    buf_printf(out,
               "Logs: %zu. Processes or ranks: %zu. Records: %zu. Cut-off or foreign lines "
               "skipped: %zu.\n",
               tally->files, tally->sources.count, tally->records, tally->skipped);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        write_section(out, tally, verdict);
    if (tally->symbols)
        buf_printf(out, "\nSymbol lookups: %zu, of which %zu found nothing.\n", tally->symbols,
                   tally->missing_symbols);
    buf_add(out, tally->notices.count ? "\nNotices:\n" : "");
    LIST_EACH (const char, notice, tally->notices)
        add_line(out, "  ", notice);
    if (tally->sources.count > 1)
        buf_add(out, differences.count ? "\nDifferent from the rest:\n"
                                       : "\nNo host or rank differs from the rest.\n");
    LIST_EACH (const struct difference, difference, differences) {
        const struct camp *odd = difference->odd;
        const struct camp *usual = difference->usual;
        add_line(
            out, "  ",
            str_printf(arena, "%s in %s", difference->name, source_names(tally, &odd->sources)));
        add_line(out, "      there: ", file_text(arena, odd->path, odd->release));
        add_line(out, str_printf(arena, "      in %zu others: ", usual->sources.size),
                 file_text(arena, usual->path, usual->release));
    }
}

static void add_field(struct buf *out, const char *key, const char *value)
{
    bool first = out->failed || strchr("{[", out->text[out->length - 1]);
    buf_add_json_field(out, first ? "" : ",", key, value);
}

static void open_item(struct buf *out, const char *opener)
{
    buf_printf(out, "%s%s", out->failed || out->text[out->length - 1] == '[' ? "" : ",", opener);
}

static void write_json_section(struct buf *out, const struct tally *tally, enum verdict verdict)
{
    buf_printf(out, ",\"%s\":[", sections[verdict].key);
    LIST_EACH (const struct subject, subject, tally->subjects) {
        LIST_EACH (const struct variant, variant, subject->variants) {
            if (variant->verdict != verdict)
                continue;
            open_item(out, "{");
            add_field(out, "name", subject->name);
            add_field(out, "path", variant->path);
            add_field(out, "release", variant->release);
            add_field(out, "reason", variant->reason);
            buf_printf(out, ",\"lines\":%zu,\"processes\":%zu}", variant->lines,
                       variant->sources.size);
        }
    }
    buf_add(out, "]");
}

static void write_json_difference(struct buf *out, const struct tally *tally,
                                  const struct difference *difference)
{
    struct list sources = tally_sources_in(tally, &difference->odd->sources);
    open_item(out, "{");
    add_field(out, "name", difference->name);
    add_field(out, "path", difference->odd->path);
    add_field(out, "release", difference->odd->release);
    add_field(out, "usual_path", difference->usual->path);
    add_field(out, "usual_release", difference->usual->release);
    buf_add(out, ",\"sources\":[");
    LIST_EACH (const struct source, source, sources) {
        open_item(out, "{");
        add_field(out, "host", source->host);
        add_field(out, "rank", source->rank);
        buf_printf(out, ",\"pid\":%ld}", source->pid);
    }
    buf_add(out, "]}");
}

static void write_json(struct buf *out, const struct tally *tally, struct list differences)
{
    buf_printf(out,
               "{\"v\":%d,\"logs\":%zu,\"processes\":%zu,\"records\":%zu,\"skipped\":%zu,"
               "\"symbols\":%zu,\"missing_symbols\":%zu",
               CUDARESOLVE_JSON_VERSION, tally->files, tally->sources.count, tally->records,
               tally->skipped, tally->symbols, tally->missing_symbols);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        write_json_section(out, tally, verdict);
    buf_add(out, ",\"notices\":[");
    LIST_EACH (const char, notice, tally->notices) {
        open_item(out, "");
        buf_add_json(out, notice);
    }
    buf_add(out, "],\"differences\":[");
    LIST_EACH (const struct difference, difference, differences)
        write_json_difference(out, tally, difference);
    buf_add(out, "]}\n");
}

size_t summary_write(struct buf *out, const struct tally *tally, bool json)
{
    size_t faults = 0;
    (json ? write_json : write_text)(out, tally, differences_find(tally));
    LIST_EACH (const struct subject, subject, tally->subjects)
        LIST_EACH (const struct variant, variant, subject->variants)
            faults += variant->verdict == VERDICT_FAULT;
    return faults;
}
