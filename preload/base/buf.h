/* Text built piece by piece.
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

/* Makes the text longer, and returns the new part for the caller to fill; NULL on failure. */
char *buf_extend(struct buf *buf, size_t length);

void buf_add_bytes(struct buf *buf, const char *bytes, size_t length);
void buf_add(struct buf *buf, const char *string);

/* The programs format with vsnprintf. Code under preload/ gets only the conversions that
 * hook/format.c lists. */
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Adds a string that is safe to show: control characters, bidirectional ones too, and bytes that
 * are not UTF-8 become \xNN. */
void buf_add_printable(struct buf *buf, const char *string);

/* The same, but ASCII's and the bidirectional control characters stay. */
void buf_add_utf8(struct buf *buf, const char *string);

/* Adds a quoted JSON string, or null. Bytes that are not UTF-8 become the text \xNN. */
void buf_add_json(struct buf *buf, const char *string);

/* The finished text; unwinds if the buffer failed. */
char *buf_finish(struct buf *buf);
