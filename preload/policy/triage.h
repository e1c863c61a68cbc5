/* Telling cheaply that a file is none of our business. */
#pragma once

#include "loader/process.h"
#include "policy/rules.h"

/* True for the names of common libraries that never lead to CUDA. */
bool triage_is_system_library(const char *name);

/* True if the file needs no others. */
bool triage_needs_only_the_system(const struct elf_file *file);

/* True if the name leads to a system library, or to one that needs no others. */
bool triage_is_plain(struct process *process, struct object *requester, const char *name);

/* False if the program needs no CUDA library, lacks none, and no rule applies to what it needs. */
bool triage_wants_a_plan(struct machine *machine, const struct variables *variables,
                         const struct rules *rules, const struct elf_file *program);
