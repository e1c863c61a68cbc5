/* What Bazel has built is to be changed only through a BUILD file. */
#pragma once

#include "doctor/facts/lookups.h"
#include "doctor/fixes/fix.h"

bool bazel_has_built(const struct lookup_context *context);

/* Has the target get `right`, which may be outside its runfiles. */
void bazel_advise(const struct lookup_context *context, struct finding *finding, const char *right);
