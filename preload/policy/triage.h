/* Telling cheaply that a file is none of our business. */
#pragma once

#include "loader/process.h"
#include "policy/rules.h"

/* True for the names of common libraries that never lead to CUDA. */
bool triage_is_system_library(const char *name);

/* Says whether a CUDA library that is already loaded can serve `user` with no second look. */
typedef bool triage_approval(struct process *process, const struct object *user, const char *name,
                             const struct object *loaded);

enum triage_result {
    TRIAGE_NEEDS_PLAN,
    TRIAGE_PLAIN,   /* nothing that the load leads to is CUDA's, is missing, or has a rule */
    TRIAGE_APPROVED /* likewise, but for loaded CUDA libraries that were approved */
};

/* This adds the load's objects to the process. `approves` may be NULL. */
enum triage_result triage_load(struct process *process, const struct rules *rules,
                               struct object *requester, const char *name,
                               triage_approval *approves);

/* True if the start of a program is plain. */
bool triage_is_plain_program(struct machine *machine, const struct variables *variables,
                             const struct rules *rules, const struct elf_file *program);
