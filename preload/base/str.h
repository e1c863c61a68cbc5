/* Strings: comparing, splitting, matching and formatting. Nothing here depends on the locale. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <stdint.h>
#include <string.h>

/* False if either is NULL. */
static inline bool str_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static inline bool str_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool str_is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool str_is_word(char c)
{
    return str_is_digit(c) || str_is_letter(c) || c == '_';
}

bool str_equal_any_case(const char *a, const char *b);

/* What follows the prefix, or NULL if the string does not start with it. */
const char *str_after(const char *string, const char *prefix);
bool str_ends(const char *string, const char *suffix);

/* Shell-style matching with *, ? and [...]; a star matches slashes too. */
bool str_glob(const char *pattern, const char *string);

/* True if any of the patterns, which spaces separate, matches. */
bool str_glob_any(const char *patterns, const char *string);

uint64_t str_hash(uint64_t seed, const char *string);

char *str_copy(struct arena *arena, const char *string);
char *str_slice(struct arena *arena, const char *start, size_t length);
char *str_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *str_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Empty fields are kept. NULL and "" have no fields. */
struct list str_split(struct arena *arena, const char *string, const char *separators);

/* Joins at most `most` strings, and counts the rest. */
char *str_join(struct arena *arena, struct list strings, const char *separator, size_t most);

/* Words for an error number: strerror's in the programs, hook/format.c's in the library. */
const char *str_error(int number);
