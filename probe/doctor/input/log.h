/* The one reader of JSON logs and traces. */
#pragma once

#include "base/str.h"

#include <jansson.h>
#include <stdio.h>

struct log_reading {
    size_t records, skipped; /* the second counts lines */
    const char *error;       /* why the file is of no use; or NULL */
};

/* Returns false if the record is not one of ours. */
typedef bool log_visitor(void *context, const json_t *record);

struct log_reading log_read(FILE *stream, log_visitor *visit, void *context);
