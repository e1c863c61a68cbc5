/* What tells one build of a library from another, in any copy of it.
 *
 * The hash guards against accidents, not against forgery. Lock files hold its values, so it must
 * never change within their format. */
#pragma once

#include "loader/machine.h"

/* As machine_file, with its `sample`: the hash of the notes, which hold the build id, and of 128
 * KiB spread over the file. That is all of a small one. */
struct elf_file *digest_sampled(struct machine *machine, const char *path);

/* The hash of all of it, which is read once. */
uint64_t digest_whole(struct arena *arena, struct elf_file *file);
