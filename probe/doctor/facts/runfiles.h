/* What a lookup has to do with Bazel. */
#pragma once

#include "doctor/facts/lookups.h"

/* The runfiles of the lookup's program, or that hold its requester; or NULL. */
const char *runfiles_of(const struct lookup_context *context);

/* True for a path in runfiles, or elsewhere among Bazel's outputs. */
bool runfiles_is_output(const char *path);

/* True if the file is a wrapper from defs.bzl. */
bool runfiles_is_wrapper(struct arena *arena, const char *path);

/* A file's label, given the runfiles of a target; NULL if they do not have it. */
const char *runfiles_label(struct facts *facts, const char *runfiles, const char *path);

/* The package of the target that has these runfiles, such as "tools/gpu"; NULL if that does not
 * show. */
const char *runfiles_package(struct facts *facts, const char *runfiles);
