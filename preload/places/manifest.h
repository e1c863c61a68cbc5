/* Bazel's runfiles manifest: one "NAME TARGET" a line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MANIFEST_MAX_SIZE (UINT64_C(1) << 30)

struct manifest_entry {
    char *name;       /* relative to the runfiles directory */
    const char *base; /* the last part of that */
    char *target;     /* empty for a file that Bazel makes empty */
};

/* Splits a line in place, and undoes the escapes of one that starts with a space. */
bool manifest_parse_line(char *line, size_t length, struct manifest_entry *entry);
