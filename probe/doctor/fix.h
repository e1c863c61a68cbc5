/* One step of a fix. It stays data until it is printed, and is quoted only then. */
#pragma once

#include "doctor/finding.h"

enum fix_kind {
    FIX_ADVICE,   /* value: a sentence */
    FIX_COMMAND,  /* words */
    FIX_SET,      /* subject: a variable; words: its entries, none to unset it */
    FIX_PREPEND,  /* subject: a variable; value: an entry to put first */
    FIX_RUNPATH,  /* subject: a file; words: the entries, none to remove it */
    FIX_RPATH,    /* likewise, for a file that is to keep DT_RPATH */
    FIX_LINK,     /* subject: the link; value: its target; force: a file is in its way */
    FIX_INSTALL,  /* subject: a wheel; value: a constraint such as "==12.4.*", or ""; force */
    FIX_REDIRECT, /* subject: a name; value: the file that a rule is to give for it */
};

struct fix {
    enum fix_kind kind;
    const char *subject, *value;
    struct list words;
    bool force;
    bool chained; /* it runs only if the step before it succeeded */
};

void fix_add(struct finding *finding, struct fix fix);
void fix_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* A FIX_COMMAND of the given words: fix_command(arena, "mv", from, to, NULL). */
struct fix fix_command(struct arena *arena, const char *program, ...) __attribute__((sentinel));

/* The steps as text to paste into a shell, with advice as comments. */
const char *fix_script(struct arena *arena, struct list fixes);
