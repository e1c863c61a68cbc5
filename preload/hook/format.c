/* What the library has in place of vsnprintf and strerror, which may allocate or take locks.
 *
 * The conversions are %s, %.*s, %c, %%, and %d, %u and %x with a zero-padded width and l or z. */
#include "base/str.h"

#include <errno.h>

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

const char *str_error(int number)
{
    static const struct {
        int number;
        char text[36];
    } errors[] = {
        {ENOENT, "no such file or directory"},
        {EACCES, "permission denied"},
        {EPERM, "operation not permitted"},
        {ENOTDIR, "part of the path is not a directory"},
        {EISDIR, "it is a directory"},
        {ELOOP, "too many levels of symbolic links"},
        {ENAMETOOLONG, "the path is too long"},
        {ENOSPC, "no space left on the device"},
        {EDQUOT, "disk quota exceeded"},
        {EROFS, "read-only file system"},
        {EFBIG, "the file is too large"},
        {ENXIO, "no such device or address"},
        {EPIPE, "nothing reads it"},
        {EAGAIN, "its reader has stalled"},
        {EMFILE, "too many open files"},
        {ENOMEM, "out of memory"},
        {ESTALE, "stale file handle"},
        {EIO, "input/output error"},
    };
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].number == number)
            return errors[i].text;
    return "an unusual system error";
}
