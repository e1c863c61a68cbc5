/* Text built piece by piece, without stdio.
 *
 * A buffer never unwinds: out of memory, it sets `failed` and ignores the rest. */
#pragma once

#include "base/arena.h"

#include <stdarg.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

struct buf {
    struct arena *arena;
    char *text;
    size_t length;
    size_t room;
    bool failed;
};

void buf_add_bytes(struct buf *buf, const char *bytes, size_t length);
void buf_add(struct buf *buf, const char *string);

/* Knows %s, %.*s, %c, %%, and %d, %u and %x with a zero-padded width and l or z. */
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Adds a string that is safe to show: control characters and bytes that are not UTF-8 become
 * \xNN. */
void buf_add_printable(struct buf *buf, const char *string);

/* Adds a quoted JSON string, or null. Bytes that are not UTF-8 become the text \xNN. */
void buf_add_json(struct buf *buf, const char *string);

/* Adds `before`, such as a comma, and then "key":value. */
void buf_add_json_field(struct buf *buf, const char *before, const char *key, const char *value);

/* The finished text; unwinds if the buffer failed. */
char *buf_finish(struct buf *buf);
