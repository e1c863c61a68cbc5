/* Whether a file is the user's own. A package manager would undo an edit of one of its files, call
 * the package damaged, or share the edit with other installations. */
#pragma once

#include "doctor/facts/site.h"

/* True if no package owns the file, and no other installation shares it. */
bool ownership_allows_edit(struct sites *sites, const char *path);
