/* One step of a fix. It stays data until it is printed, so that steps can be merged, and is quoted
 * only then. */
#pragma once

#include "doctor/finding.h"
#include "formats/linkline.h"
#include "system/overlay.h"

enum fix_kind {
    FIX_ADVICE,  /* value: a sentence */
    FIX_COMMAND, /* words; change, to the file `subject`, with the text `value`: what that does */
    FIX_MODULE,  /* words: the arguments of `module`; dropped: what they take out of LD_LIBRARY_PATH
                  */
    FIX_SET, /* subject: a variable; words: its entries; first; dropped. With none it is unset */
    FIX_PREPEND,  /* subject: a variable; value: an entry to put first */
    FIX_APPEND,   /* subject: a variable with options, which may hold a secret; value: one more */
    FIX_RUNPATH,  /* as FIX_SET, for the file that is the subject */
    FIX_RPATH,    /* likewise, for a file that is to keep DT_RPATH */
    FIX_LINK,     /* subject: the link; value: its target; force: a file is in its way */
    FIX_INSTALL,  /* env; words: packages with their constraints; force; dropped: names to remove;
                     value: the channel or index */
    FIX_REDIRECT, /* subject: a name; value: the file that a rule is to give for it */
    FIX_RELINK,   /* link: the command, with all the edits that it has by then */
    FIX_LAST,     /* as FIX_COMMAND, and it comes last */
};

struct fix {
    enum fix_kind kind;
    const char *subject, *value;
    struct list words;
    struct list first, dropped; /* entries to put ahead of `words`, and to take out of them */
    const struct install_env *env;
    const struct link_line *link;
    enum overlay_kind change;
    int next_cuda; /* what an install removes of this major's wheels, it brings back; or 0 */
    bool force;
    bool shares_files; /* what an install removes takes files of the new package with it */
    bool is_rejected;  /* advice that only tells of a step which failed its trial */
    bool is_caption;   /* advice that tells what the steps do, and goes if they are withheld */
    bool chained;      /* it runs only if the step before it succeeded */
};

void fix_add(struct finding *finding, struct fix fix);
void fix_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

void fix_caption(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Gives a variable that holds one value another. `before` is what it holds now, or NULL. */
void fix_replace(struct finding *finding, const char *variable, const char *before,
                 const char *value);

/* Adds a FIX_COMMAND that makes this change. */
void fix_edit(struct finding *finding, struct fix command, enum overlay_kind change,
              const char *path, const char *text);

/* A FIX_COMMAND of the given words: fix_command(arena, "mv", from, to, NULL). */
struct fix fix_command(struct arena *arena, const char *program, ...) __attribute__((sentinel));

/* Adds a FIX_RELINK; or advice, if the command cannot be printed as it is to be run. */
void fix_relink(struct finding *finding, const struct link_line *link);

/* The commands to paste into a shell, a line each. Steps that change one thing become one. */
struct list fix_commands(struct arena *arena, struct list fixes);

/* The same as a script, with the advice in comments. That is not for an interactive zsh, which has
 * no comments. */
const char *fix_script(struct arena *arena, struct list fixes);

/* The same steps, as data. */
struct list fix_merged(struct arena *arena, struct list fixes);

/* What a FIX_SET or the like leaves in its list; NULL for nothing. */
const char *fix_entries(struct arena *arena, const struct fix *fix);
