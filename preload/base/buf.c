#include "base/buf.h"

#include <string.h>

char *buf_extend(struct buf *buf, size_t length)
{
    if (buf->failed)
        return NULL;
    if (!buf->text || length >= buf->room - buf->length) {
        size_t room = (buf->length + length) * 2 + 64;
        char *text = arena_try(buf->arena, room);
        buf->failed = !text;
        if (!text)
            return NULL;
        if (buf->text)
            memcpy(text, buf->text, buf->length);
        buf->text = text;
        buf->room = room;
    }
    buf->length += length;
    buf->text[buf->length] = '\0';
    return buf->text + buf->length - length;
}

void buf_add_bytes(struct buf *buf, const char *bytes, size_t length)
{
    char *space = buf_extend(buf, length);
    if (space)
        memcpy(space, bytes, length);
}

void buf_add(struct buf *buf, const char *string)
{
    buf_add_bytes(buf, string, strlen(string));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

/* The control at `at` that would reorder or break a line on a terminal; otherwise 0. */
static unsigned layout_control(const unsigned char *at)
{
    if (at[0] == 0xd8 && at[1] == 0x9c)
        return 0x61c;
    unsigned code = at[0] == 0xe2 && (at[1] & 0xfe) == 0x80 && (at[2] & 0xc0) == 0x80
                        ? 0x2000U | (at[1] & 1U) << 6 | (at[2] & 0x3fU)
                        : 0;
    bool controls = code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
                    (code >= 0x2066 && code <= 0x2069);
    return controls ? code : 0;
}

/* The length of the well-formed, printable UTF-8 character at `at`; otherwise 0. */
static size_t printable_length(const unsigned char *at)
{
    static const unsigned lowest[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= 0x20 && *at != 0x7f;
    if (*at < 0xc2 || *at > 0xf4)
        return 0;
    size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    unsigned code = *at & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[length] || code > 0x10ffff || surrogate || layout_control(at) ? 0 : length;
}

enum escaping {
    ESCAPE_UNPRINTABLE,
    ESCAPE_NOT_UTF8,
    ESCAPE_FOR_JSON
};

static void add_escaped(struct buf *buf, const char *string, enum escaping escaping)
{
    const unsigned char *at = (const unsigned char *)string;
    bool json = escaping == ESCAPE_FOR_JSON;
    while (*at) {
        const unsigned char *start = at;
        for (size_t length; (length = printable_length(at)); at += length)
            if (json && (*at == '"' || *at == '\\'))
                break;
        buf_add_bytes(buf, (const char *)start, (size_t)(at - start));
        if (!*at)
            break;
        unsigned control = escaping == ESCAPE_UNPRINTABLE ? 0 : layout_control(at);
        size_t length = !control ? 1 : control < 0x800 ? 2 : 3;
        if (control && json)
            buf_printf(buf, "\\u%04x", control);
        else if (!control && (*at >= 0x80 || escaping == ESCAPE_UNPRINTABLE))
            buf_printf(buf, json ? "\\\\x%02x" : "\\x%02x", *at);
        else if (json)
            buf_printf(buf, *at == '"' || *at == '\\' ? "\\%c" : "\\u%04x", *at);
        else
            buf_add_bytes(buf, (const char *)at, length);
        at += length;
    }
}

void buf_add_printable(struct buf *buf, const char *string)
{
    add_escaped(buf, string, ESCAPE_UNPRINTABLE);
}

void buf_add_utf8(struct buf *buf, const char *string)
{
    add_escaped(buf, string, ESCAPE_NOT_UTF8);
}

void buf_add_json(struct buf *buf, const char *string)
{
    if (!string) {
        buf_add(buf, "null");
        return;
    }
    buf_add(buf, "\"");
    add_escaped(buf, string, ESCAPE_FOR_JSON);
    buf_add(buf, "\"");
}

char *buf_finish(struct buf *buf)
{
    buf_add(buf, "");
    if (buf->failed)
        arena_exhausted(buf->arena);
    return buf->text;
}
