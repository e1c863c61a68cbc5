/* Making the parts of a decision. */
#pragma once

#include "policy/request.h"

/* A file as a decision records it. `file` is NULL for an object that is already loaded. */
struct decided_file answer_file(struct resolver *resolver, const struct request *request,
                                const char *path, const struct elf_file *file);

struct answer answer_redirect(struct resolver *resolver, const struct request *request,
                              enum basis basis, const struct elf_file *file);
