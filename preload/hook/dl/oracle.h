/* Asking glibc itself where it would find a name. The model cannot know of an auditor, of a second
 * cache, or of a directory that glibc has given up on. */
#pragma once

#include "loader/search.h"

/* A process_oracle for the live process, whose `oracle_state` is this library's own object. Use it
 * under with_loader_lock, which leaves no error pending. It loads nothing. */
void oracle_ask(struct process *process, struct object *requester, const char *name,
                struct found *found);
