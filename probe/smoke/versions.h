/* What a library that the probe has loaded is, told by the code that tells the library too. */
#pragma once

#include "base/release.h"

const char *versions_path_of(void *handle);
struct release versions_release_of(const char *path);
