/* The messages of loaders, linkers, compilers, the driver and frameworks, and what each means. */
#pragma once

#include "base/str.h"
#include "knowledge/findings.h"

enum {
    MESSAGE_PARTS = 3,
    MESSAGE_MAX_ROWS = 200
};

/* What a message's parts are, where that decides more than its words. */
enum message_form {
    FORM_PLAIN,
    FORM_LIBRARY,       /* $1 is the name of a library; so it is down to FORM_DEPENDENCY */
    FORM_ANY_LIBRARY,   /* the loader's own words, which count for one that is not CUDA's too */
    FORM_TRIED_LIBRARY, /* TensorFlow says this of each add-on that it does without */
    FORM_DEPENDENCY,    /* a linker's warning */
    FORM_OPTION,        /* $1 is the NAME of -lNAME */
    FORM_SYMBOL,        /* $1 is a file, and $2 what it imports */
    FORM_REFERENCE,     /* $1 is what a link leaves undefined */
    FORM_HEADER,        /* $1 is a header */
    FORM_TARGET,        /* $1 is an architecture, such as sm_90 */
    FORM_FAILURE,       /* a build has failed, for whatever reason */
    FORM_SYMPTOM,       /* it has many causes, and so counts only if no other message names one */
    FORM_VERSION,       /* $1 lacks a symbol version, and is not the file at fault */
    FORM_INPUT,         /* $1 is an input of nvlink */
    FORM_CLUE,          /* it is no fault, but $1 is the program */
    FORM_SITE, /* likewise; with "-packages", $1 is a directory of the program's packages */
};

struct message_row {
    /* A % takes a part, and a * passes over some text. Blanks and quotation marks do not count. */
    const char *pattern;
    enum finding_kind kind;
    enum message_form form;
    const char *meaning, *advice; /* in both, $1 to $3 are the parts */
};

struct message {
    const struct message_row *row;
    const char *parts[MESSAGE_PARTS]; /* "" beyond the pattern's */
    const char *quoted;               /* as the text has it */
    bool is_mild;                     /* each of its lines is marked as of no consequence */
    size_t line, count;               /* where it first comes, and how often */
    const char *source;               /* the name of its text */
};

/* NULL past the last. */
const struct message_row *messages_row(size_t index);

static inline bool messages_is_linkers(const struct message_row *row)
{
    return (row->form >= FORM_DEPENDENCY && row->form <= FORM_OPTION) ||
           row->form == FORM_REFERENCE || row->kind == FINDING_LINKER_SCRIPT;
}

/* What a message says, given its parts. */
struct message_sense {
    const char *meaning; /* NULL if it is no fault, or has nothing to do with CUDA */
    const char *advice;
    enum finding_kind kind;
    const char *library; /* or NULL */
    bool is_doubtful;    /* programs often go on well after it */
};
struct message_sense messages_sense(struct arena *arena, const struct message *message);
