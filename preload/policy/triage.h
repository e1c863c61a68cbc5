/* Telling cheaply that a file is none of our business. */
#pragma once

#include "loader/process.h"
#include "policy/rules.h"

/* True for the names of common libraries that never lead to CUDA. */
bool triage_is_system_library(const char *name);

/* True if nothing that the load leads to is CUDA's, is missing, or has a rule. This adds those
 * objects to the process. */
bool triage_is_plain(struct process *process, const struct rules *rules, struct object *requester,
                     const char *name);

/* The same for the start of a program. */
bool triage_is_plain_program(struct machine *machine, const struct variables *variables,
                             const struct rules *rules, const struct elf_file *program);
