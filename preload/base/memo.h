/* Lists of strings that outlive one lookup, so that no search is made twice. */
#pragma once

#include "base/list.h"
#include "base/table.h"

struct memo {
    struct arena arena;
    struct table table;
};

/* NULL if nothing is kept under the key. */
const struct list *memo_get(const struct memo *memo, const char *key);

/* Keeps a copy, if there is memory for it. */
void memo_put(struct memo *memo, const char *key, struct list strings);

/* Forgets everything once the memo is large. Nothing got from it may be in use. */
void memo_trim(struct memo *memo);
