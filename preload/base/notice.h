/* A setting or an input that could not be used. */
#pragma once

#include "base/str.h"

struct notice {
    const char *subject; /* a variable, a file or "FILE:LINE" */
    const char *cause;
    const char *effect; /* what is done about it, such as "rule skipped" */
};

/* Adds a struct notice to the list, unless it has one with this subject and cause. */
void notice_add(struct arena *arena, struct list *notices, const char *subject, const char *cause,
                const char *effect);

/* Adds "SUBJECT: CAUSE; EFFECT". */
void notice_format(struct buf *text, const struct notice *notice);
