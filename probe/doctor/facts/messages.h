/* The messages of loaders, linkers, compilers, the driver and frameworks, and what each means. */
#pragma once

#include "doctor/finding.h"

enum {
    MESSAGE_PARTS = 3,
    MESSAGE_MAX_ROWS = 200
};

/* What a message's parts are, where that decides more than its words. */
enum message_form {
    FORM_PLAIN,
    FORM_LIBRARY,   /* $1 is the name of a library */
    FORM_OPTION,    /* $1 is the NAME of -lNAME */
    FORM_SYMBOL,    /* $1 is a file, and $2 what it imports */
    FORM_REFERENCE, /* $1 is what a link leaves undefined */
    FORM_HEADER,    /* $1 is a header */
    FORM_TARGET,    /* $1 is an architecture, such as sm_90 */
    FORM_FAILURE,   /* a build has failed, for whatever reason */
    FORM_SYMPTOM,   /* it has many causes, and so counts only if no other message names one */
    FORM_CLUE,      /* it is no fault, but $1 is a directory of the program's packages */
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
};

/* NULL past the last. */
const struct message_row *messages_row(size_t index);

/* What a message says, given its parts. */
struct message_sense {
    const char *meaning; /* NULL if it is no fault, or has nothing to do with CUDA */
    const char *advice;
    enum finding_kind kind;
    const char *library; /* or NULL */
    bool is_doubtful;    /* programs often go on well after it */
};
struct message_sense messages_sense(struct arena *arena, const struct message *message);
