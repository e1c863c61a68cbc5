/* The text is searched without its blanks, so it does not matter where a line was broken. What
 * stood before each byte is kept beside it, and tells where a word ends. */
#include "formats/matcher.h"

#include "base/table.h"
#include "formats/secrets.h"

#define UNCOUNTED " \t\"'`\\"

enum {
    WINDOW = 64 * 1024,
    REACH = 2048,
    MAX_PART = 600,
    MAX_SKIP = 200,
    BUCKETS = 1 << 14,
    MOST_OF_A_ROW = 16
};
enum gap {
    GAP_NONE,
    GAP_CUT,
    GAP_LINE,
    GAP_BLANK
};

struct matcher {
    struct arena *arena;
    char text[WINDOW + 1];
    unsigned char gaps[WINDOW + 1];
    size_t lines[WINDOW + 1]; /* twice the number, and one more for a line that is mild */
    size_t length, searched;
    const char *patterns[MESSAGE_MAX_ROWS];
    /* By the hash of their first four bytes: the index of a row, plus one. */
    unsigned char first[BUCKETS], next[MESSAGE_MAX_ROWS];
    unsigned counts[MESSAGE_MAX_ROWS][2];
    struct list messages;
    struct table known;
    struct buf key;
};

struct match {
    size_t start[MESSAGE_PARTS], end[MESSAGE_PARTS], count, stop;
};

static size_t bucket_of(const char *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return (word * 0x9e3779b1U >> 18) % BUCKETS;
}

struct matcher *matcher_new(struct arena *arena)
{
    struct matcher *matcher = ARENA_NEW(arena, struct matcher);
    size_t count = 0;
    matcher->arena = matcher->key.arena = arena;
    while (count < MESSAGE_MAX_ROWS && messages_row(count))
        count++;
    for (size_t i = count; i-- > 0;) {
        const char *pattern = matcher->patterns[i] =
            str_join(arena, str_split(arena, messages_row(i)->pattern, UNCOUNTED), "", SIZE_MAX);
        size_t bucket = bucket_of(pattern + (*pattern == '%'));
        matcher->next[i] = matcher->first[bucket];
        matcher->first[bucket] = (unsigned char)(i + 1);
    }
    return matcher;
}

/* A part that other words follow ends at those, and may have been broken anywhere. The last ends
 * with its word. */
static bool match_from(const struct matcher *matcher, const char *pattern, size_t at,
                       struct match *match)
{
    for (; *pattern && *pattern != '%' && *pattern != '*'; pattern++, at++)
        if (at >= matcher->length || matcher->text[at] != *pattern)
            return false;
    match->stop = at;
    if (!*pattern)
        return true;
    bool is_part = *pattern == '%';
    size_t count = match->count;
    for (size_t end = at + is_part;
         end <= matcher->length && end - at <= (is_part ? MAX_PART : MAX_SKIP); end++) {
        bool ends_word = end == matcher->length || matcher->gaps[end] > GAP_CUT;
        match->count = count + is_part;
        if (is_part) {
            match->start[count] = at;
            match->end[count] = end;
        }
        if (pattern[1]
                ? matcher->text[end] == pattern[1] && match_from(matcher, pattern + 1, end, match)
                : ends_word) {
            match->stop = pattern[1] ? match->stop : end;
            return true;
        }
        if (is_part && (matcher->gaps[end] == GAP_BLANK || matcher->text[end] == ',') &&
            matcher->text[at] != '/')
            break;
    }
    return false;
}

/* A name that does not start as a library's or a path does was broken by the end of a line. */
static size_t word_start(const struct matcher *matcher, size_t end)
{
    size_t at = end - 1;
    for (; at > 0 && end - at < MAX_PART; at--) {
        bool is_whole = matcher->text[at] == '/' || strncmp(matcher->text + at, "lib", 3) == 0 ||
                        matcher->text[at - 1] == ':';
        if (matcher->gaps[at] == GAP_BLANK || strchr("(=", matcher->text[at - 1]) ||
            (matcher->gaps[at] && is_whole &&
             (matcher->gaps[at] == GAP_LINE || matcher->text[at - 1] == ':')) ||
            (matcher->gaps[at] == GAP_LINE &&
             !memmem(matcher->text + at - (at < 32 ? at : 32), at < 32 ? at : 32, "lib", 3)))
            break;
    }
    return at;
}

static void add_text(struct buf *out, const struct matcher *matcher, size_t start, size_t end,
                     enum gap least)
{
    for (size_t at = start; at < end; at++) {
        buf_add_bytes(out, " ", at > start && matcher->gaps[at] >= least);
        buf_add_bytes(out, matcher->text + at, 1);
    }
}

/* Messages about other libraries must not crowd out CUDA's. */
static void keep(struct matcher *matcher, size_t index, size_t start, const struct match *match)
{
    struct arena *arena = matcher->arena;
    struct buf *key = &matcher->key;
    key->length = 0;
    buf_printf(key, "%zu", index);
    for (size_t i = 0; i < match->count; i++) {
        size_t end = match->end[i];
        while (end > match->start[i] + 1 && strchr(".,:;", matcher->text[end - 1]))
            end--;
        buf_add(key, "\n");
        add_text(key, matcher, match->start[i], end, GAP_BLANK);
    }
    struct message *message = table_get(&matcher->known, buf_finish(key));
    bool is_cudas = strstr(key->text, "cu") || strstr(key->text, "nv") || strstr(key->text, "nccl");
    bool is_mild = matcher->lines[start] % 2;
    if (message) {
        message->count++;
        message->is_mild &= is_mild;
    }
    if (message || matcher->counts[index][is_cudas] == MOST_OF_A_ROW * (is_cudas ? 16 : 1))
        return;
    matcher->counts[index][is_cudas]++;
    struct list parts = str_split(arena, key->text, "\n");
    struct buf quoted = {.arena = arena};
    add_text(&quoted, matcher, start, match->stop, GAP_LINE);
    message = ARENA_COPY(arena, ((struct message){messages_row(index),
                                                  {"", "", ""},
                                                  buf_finish(&quoted),
                                                  is_mild,
                                                  matcher->lines[start] / 2,
                                                  .count = 1}));
    for (size_t i = 1; i < parts.count; i++)
        message->parts[i - 1] = secrets_hide(arena, parts.items[i]);
    table_put(arena, &matcher->known, key->text, message);
    list_add(arena, &matcher->messages, message);
}

static void search(struct matcher *matcher, size_t end)
{
    for (size_t at = matcher->searched; at < end && at + sizeof(uint32_t) <= matcher->length;
         at++) {
        for (size_t row = matcher->first[bucket_of(matcher->text + at)]; row;
             row = matcher->next[row - 1]) {
            const char *pattern = matcher->patterns[row - 1];
            struct match match = {.count = *pattern == '%'};
            if ((match.count && !at) || !match_from(matcher, pattern + match.count, at, &match))
                continue;
            if (*pattern == '%') {
                match.start[0] = word_start(matcher, at);
                match.end[0] = at;
            }
            keep(matcher, row - 1, *pattern == '%' ? match.start[0] : at, &match);
            break;
        }
    }
}

static void slide(struct matcher *matcher)
{
    size_t kept = (size_t)2 * REACH;
    size_t from = WINDOW - kept;
    search(matcher, WINDOW - REACH);
    memmove(matcher->text, matcher->text + from, kept);
    memmove(matcher->gaps, matcher->gaps + from, kept);
    memmove(matcher->lines, matcher->lines + from, kept * sizeof *matcher->lines);
    matcher->length = kept;
    matcher->searched = REACH;
}

void matcher_add_line(struct matcher *matcher, const char *line, size_t number, bool was_cut,
                      bool is_mild)
{
    enum gap gap = was_cut ? GAP_CUT : GAP_LINE;
    for (const char *at = line; *at; at++) {
        if (*at == ' ' || *at == '\t' || *at == '"' || *at == '\'' || *at == '`' || *at == '\\') {
            gap = GAP_BLANK;
            at += *at == '\\' && at[1] == 'n'; /* as in JSON */
            continue;
        }
        if (matcher->length == WINDOW)
            slide(matcher);
        matcher->gaps[matcher->length] = (unsigned char)gap;
        matcher->lines[matcher->length] = 2 * number + is_mild;
        matcher->text[matcher->length++] = *at;
        gap = GAP_NONE;
    }
}

struct list matcher_finish(struct matcher *matcher)
{
    search(matcher, matcher->length);
    return matcher->messages;
}
