/* Bazel's runfiles manifest: one "NAME TARGET" a line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MANIFEST_MAX_SIZE (UINT64_C(1) << 30)

struct manifest_entry {
    char *name;   /* relative to the runfiles directory */
    char *target; /* empty for a file that Bazel makes empty */
};

/* Splits a line in place, and undoes the escapes of one that starts with a space. */
bool manifest_parse_line(char *line, struct manifest_entry *entry);
