/* Telling cheaply that a file is none of our business. */
#pragma once

#include "loader/process.h"
#include "policy/rules.h"

/* True for the names of common libraries that never lead to CUDA. */
bool triage_is_system_library(const char *name);

/* True if the file needs no others. */
bool triage_needs_only_the_system(const struct elf_file *file);

/* True if a plan could change or tell anything about the start of a program. */
bool triage_wants_a_plan(struct machine *machine, const struct variables *variables,
                         const struct rules *rules, const struct elf_file *program);
