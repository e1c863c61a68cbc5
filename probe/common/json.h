/* JSON output, through jansson. */
#pragma once

#include "base/str.h"

#include <jansson.h>

/* A string in which bytes that are not UTF-8 become the text \xNN; null for NULL. */
json_t *json_text(struct arena *arena, const char *text);

/* An array of such strings. */
json_t *json_texts(struct arena *arena, struct list texts);

/* Prints the value as one line and releases it. NULL, which jansson gives for want of memory,
 * unwinds. */
void json_print(struct arena *arena, FILE *stream, json_t *value);
