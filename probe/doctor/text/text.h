/* Text that a user brings. */
#pragma once

#include "doctor/report.h"
#include "knowledge/messages.h"

struct text_facts {
    struct list messages;     /* struct message: those that mean something here */
    struct table symbols;     /* as in their source, by the names in the messages */
    struct table transcripts; /* by path, as a pipe can be read only once */
    size_t count;             /* of the texts */
    bool tells_of_failure;    /* a text says that a link has failed */
};

check check_messages;
