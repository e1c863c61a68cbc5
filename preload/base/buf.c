#include "base/buf.h"

#include <string.h>

void buf_add_bytes(struct buf *buf, const char *bytes, size_t length)
{
    if (buf->failed)
        return;
    if (!buf->text || length >= buf->room - buf->length) {
        size_t room = (buf->length + length) * 2 + 64;
        char *text = arena_try(buf->arena, room);
        buf->failed = !text;
        if (!text)
            return;
        if (buf->text)
            memcpy(text, buf->text, buf->length);
        buf->text = text;
        buf->room = room;
    }
    memcpy(buf->text + buf->length, bytes, length);
    buf->length += length;
    buf->text[buf->length] = '\0';
}

void buf_add(struct buf *buf, const char *string)
{
    buf_add_bytes(buf, string, strlen(string));
}

static void add_number(struct buf *buf, unsigned long number, unsigned base, size_t width)
{
    char digits[24];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
        number /= base;
    } while ((number || count < width) && count < sizeof digits);
    buf_add_bytes(buf, digits + sizeof digits - count, count);
}

/* Formats the conversion that follows a percent sign, and returns what comes after it. */
static const char *convert(struct buf *buf, const char *format, va_list *arguments)
{
    size_t width = 0;
    for (; *format >= '0' && *format <= '9'; format++)
        width = width * 10 + (size_t)(*format - '0');
    bool wide = *format == 'l' || *format == 'z';
    format += wide;
    if (*format == 's') {
        const char *string = va_arg(*arguments, const char *);
        buf_add(buf, string ? string : "(null)");
    } else if (*format == '.') {
        size_t length = (size_t)va_arg(*arguments, int);
        buf_add_bytes(buf, va_arg(*arguments, const char *), length);
        format += 2;
    } else if (*format == 'd') {
        long number = wide ? va_arg(*arguments, long) : va_arg(*arguments, int);
        buf_add(buf, number < 0 ? "-" : "");
        add_number(buf, number < 0 ? -(unsigned long)number : (unsigned long)number, 10, width);
    } else if (*format == 'u' || *format == 'x') {
        unsigned long number =
            wide ? va_arg(*arguments, unsigned long) : va_arg(*arguments, unsigned);
        add_number(buf, number, *format == 'x' ? 16 : 10, width);
    } else {
        char byte = (char)(*format == 'c' ? va_arg(*arguments, int) : '%');
        buf_add_bytes(buf, &byte, 1);
    }
    return format + 1;
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    va_list rest;
    va_copy(rest, arguments);
    for (const char *percent; (percent = strchr(format, '%'));) {
        buf_add_bytes(buf, format, (size_t)(percent - format));
        format = convert(buf, percent + 1, &rest);
    }
    buf_add(buf, format);
    va_end(rest);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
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
    bool line_break = code == 0x2028 || code == 0x2029;
    return code < lowest[length] || code > 0x10ffff || surrogate || line_break ? 0 : length;
}

static void add_escaped(struct buf *buf, const char *string, bool json)
{
    const unsigned char *at = (const unsigned char *)string;
    while (*at) {
        const unsigned char *start = at;
        for (size_t length; (length = printable_length(at)); at += length)
            if (json && (*at == '"' || *at == '\\'))
                break;
        buf_add_bytes(buf, (const char *)start, (size_t)(at - start));
        if (!*at)
            break;
        if (!json)
            buf_printf(buf, "\\x%02x", *at);
        else if (*at == '"' || *at == '\\')
            buf_printf(buf, "\\%c", *at);
        else
            buf_printf(buf, *at < 0x80 ? "\\u%04x" : "\\\\x%02x", *at);
        at++;
    }
}

void buf_add_printable(struct buf *buf, const char *string)
{
    add_escaped(buf, string, false);
}

void buf_add_json(struct buf *buf, const char *string)
{
    if (!string) {
        buf_add(buf, "null");
        return;
    }
    buf_add(buf, "\"");
    add_escaped(buf, string, true);
    buf_add(buf, "\"");
}

void buf_add_json_field(struct buf *buf, const char *before, const char *key, const char *value)
{
    buf_printf(buf, "%s\"%s\":", before, key);
    buf_add_json(buf, value);
}

char *buf_finish(struct buf *buf)
{
    buf_add(buf, "");
    if (buf->failed)
        arena_exhausted(buf->arena);
    return buf->text;
}
