/* Finds the known messages in lines of text, wherever those were wrapped, in constant memory. */
#pragma once

#include "knowledge/messages.h"

struct matcher *matcher_new(struct arena *arena);

/* `was_cut` says that the line before seems to have been cut at the edge of a terminal, and
 * `is_mild` that this one is marked as of no consequence. */
void matcher_add_line(struct matcher *matcher, const char *line, size_t number, bool was_cut,
                      bool is_mild);

/* The distinct struct message, in the order of the text; at most a few of each row. */
struct list matcher_finish(struct matcher *matcher);
