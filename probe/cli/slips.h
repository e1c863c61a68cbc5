/* Help with what users mistype. Each message names the command that they are likely to mean. */
#pragma once

#include "base/str.h"
#include "knowledge/findings.h"

#include <getopt.h>

/* The choice that is a few keystrokes from the word; or NULL. */
const char *slips_nearest(const char *word, struct list choices);

/* getopt_long, which after an unknown option also names the nearest one. */
int slips_next_option(struct arena *arena, int argc, char **argv, const char *letters,
                      const struct option *known);

/* FINDING_KINDS, with a message, if there is no such id. */
enum finding_kind slips_finding(struct arena *arena, const char *id);

/* True, with a message, if the words are the text of an error. */
bool slips_is_error_text(struct arena *arena, char **words);

/* Says how to run the words, which are no command as they stand, if that can be told. */
void slips_suggest_command(struct arena *arena, const char *subcommand, char **words);

/* For words that do not start with a subcommand. */
void slips_suggest_subcommand(struct arena *arena, struct list subcommands, char **words);
