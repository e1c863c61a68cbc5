/* The user's rules; see cudaresolve.conf(5). */
#pragma once

#include "base/notice.h"
#include "base/variables.h"

enum {
    RULES_MAX_COUNT = 10000,
    RULES_MAX_FILE_SIZE = 4 * 1024 * 1024,
    RULES_MAX_ERRORS = 100
};

enum rule_verb {
    RULE_REDIRECT,
    RULE_SEARCH,
    RULE_KEEP,
    RULE_BLOCK
};

struct rule {
    enum rule_verb verb;
    const char *pattern; /* NULL for search */
    const char *target;  /* for redirect and search; its tokens are not yet replaced */
    const char *from;    /* a pattern for the requester, or NULL */
    const char *place;   /* "FILE:LINE" */
};

struct rules {
    struct list rules;  /* struct rule: those of the variable, then those of the file */
    struct list path;   /* CUDARESOLVE_PATH, as search rules for CUDA libraries alone */
    struct list errors; /* a struct notice for each thing that was skipped */
    bool only_runfiles; /* CUDARESOLVE_SCOPE */
};

/* Reads CUDARESOLVE_RULES, CUDARESOLVE_PATH, CUDARESOLVE_SCOPE and the rule file. `library` is the
 * path of libcudaresolve.so, in whose prefix the default file is; it may be NULL. */
struct rules rules_load(struct arena *arena, const struct variables *variables,
                        const char *library);

/* Adds the rules in a text. Newlines separate them, and so do semicolons unless it is a file. */
void rules_parse(struct arena *arena, struct rules *rules, const char *text, const char *source,
                 bool is_file);

bool rule_applies_to(const struct rule *rule, const char *requester);

/* The first redirect, keep or block rule for the request; or NULL. */
const struct rule *rules_match(const struct rules *rules, const char *name, const char *requester);
