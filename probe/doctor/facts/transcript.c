#include "doctor/facts/transcript.h"

#include "doctor/facts/matcher.h"

#include <errno.h>

enum {
    MAX_LINE = 4 * 1024 * 1024,
    MAX_LABEL = 64,
    LEAST_WIDTH = 72
};

struct reading {
    struct transcript transcript;
    struct matcher *matcher;
    struct buf command; /* a line, with those before it that end in a backslash */
    size_t width;       /* of the line before */
    char start[12];     /* of that too */
    bool was_full;      /* it was as wide as the one before it, and another kind of line */
};

/* The length of a colour, a link or another sequence for a terminal. */
static size_t escape_length(const char *at)
{
    size_t length = at[1] == ']'   ? 2 + strcspn(at + 2, "\a\033")
                    : at[1] == '[' ? 2 + strspn(at + 2, "0123456789;:?")
                                   : 1 + (at[1] == '(');
    return length + (at[length] && at[length] != '\033');
}

/* Curly quotation marks, in UTF-8 or from Windows, become plain ones, and boxes and marks blanks.
 */
static size_t make_plain(char *line)
{
    char *to = line;
    for (const char *at = line; *at;) {
        unsigned char byte = (unsigned char)*at;
        if (byte >= ' ' && byte < 0x80) {
            *to++ = *at++;
        } else if (byte == '\033') {
            at += escape_length(at);
        } else if (str_glob("\xe2\x80[\x98\x99\x9c\x9d]*", at)) {
            *to++ = at[2] < '\x9c' ? '\'' : '"';
            at += 3;
        } else if (str_glob_any("\xe2[\x80\x94\x95]?* \xef\xbb\xbf* \xc2\xa0*", at)) {
            *to++ = ' ';
            at += byte == 0xc2 ? 2 : 3;
        } else if (byte >= 0xc2 && byte < 0xf8) {
            do
                *to++ = *at++;
            while ((*at & 0xc0) == 0x80);
        } else {
            *to++ = byte == 0x91 || byte == 0x92 ? '\'' : ' ';
            at++;
        }
    }
    *to = '\0';
    return (size_t)(to - line);
}

/* What launchers, loggers and mail put before each line: "3:", "[rank0]:", "#7 1.2", a time, ">".
 */
static const char *after_labels(const char *line)
{
    for (;;) {
        const char *at = line + strspn(line, " ");
        size_t digits = strspn(at, "0123456789#:.,-+TZ/");
        const char *close = *at == '[' ? "]" : *at == '<' ? ">" : *at == '(' ? ")" : NULL;
        size_t inside = close ? strcspn(at, close) : 0;
        if (close && at[inside] && inside < MAX_LABEL &&
            (*at != '(' || memmem(at, inside, "pid=", 4)))
            line = at + inside + 1 + (at[inside + 1] == ':');
        else if (digits > 1 && at[digits] == ' ' && (str_is_digit(*at) || *at == '#') &&
                 (digits > 3 || at[digits - 1] == ':' || *at == '#'))
            line = at + digits;
        else if (*at == '>' || *at == '|' || (*at == 'E' && at[1] == ' '))
            line = at + 1;
        else
            return at;
    }
}

static void take_line(struct reading *reading, char *line, bool is_whole)
{
    size_t width = make_plain(line);
    const char *text = after_labels(line);
    size_t before = reading->width;
    bool goes_on = width && line[width - 1] == '\\';
    bool is_other = strncmp(line, reading->start, sizeof reading->start - 1) != 0;
    bool is_full = before == width && is_other;
    bool was_cut =
        before >= LEAST_WIDTH && width <= before && is_other &&
        (is_full || reading->was_full || before % 20 == 0 || before == 132 || before >= MAX_LINE);
    bool is_mild = strstr(line, "INFO") || strstr(line, "SKIPPED") || strstr(line, "(ignored)");
    matcher_add_line(reading->matcher, text, reading->transcript.lines + 1, was_cut, is_mild);
    reading->transcript.lines += is_whole;
    reading->was_full = is_full;
    reading->width = width && line[width - 1] == ' ' ? 0 : width;
    strncpy(reading->start, line, sizeof reading->start - 1);
    line[width - goes_on] = '\0';
    if (goes_on || reading->command.length)
        buf_add(&reading->command, reading->command.length ? line : text);
    if (goes_on && reading->command.length < MAX_LINE)
        return;
    build_log_add_line(&reading->transcript.log,
                       reading->command.length ? buf_finish(&reading->command) : text);
    reading->command.length = 0;
}

/* UTF-16 is read as its bytes that are not zero. */
struct transcript transcript_read(struct arena *arena, FILE *stream, const char *dir)
{
    struct reading reading = {
        {.log = build_log_new(arena, dir)}, matcher_new(arena), .command.arena = arena};
    char *line = arena_scratch(arena, MAX_LINE + 1);
    size_t length = 0;
    int last = 0;
    for (int c; (c = getc_unlocked(stream)) != EOF; last = c ? c : last) {
        if (!reading.transcript.lines && length == 1 && *line == 0x1f && c == 0x8b)
            return (struct transcript){.error = "it is compressed; pipe it in, through zcat"};
        if (!c || (c == '\n' && last == '\r'))
            continue;
        bool ends = c == '\n' || c == '\r';
        line[length] = (char)c;
        length += !ends;
        if (!ends && length < MAX_LINE)
            continue;
        line[length] = '\0';
        take_line(&reading, line, ends);
        length = 0;
    }
    line[length] = '\0';
    take_line(&reading, line, length > 0);
    reading.transcript.messages = matcher_finish(reading.matcher);
    reading.transcript.error = ferror(stream) ? strerror(errno) : NULL;
    return reading.transcript;
}
