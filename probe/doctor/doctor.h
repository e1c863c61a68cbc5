/* The doctor is sorted by subject. Each gathers its facts, checks those, and knows its fixes. The
 * fixes are then tried, and output/ prints the report. `why`, `doctor` and `report` differ only in
 * their inputs. Nothing here reads this process's own environment. */
#pragma once

#include "doctor/report.h"
#include "formats/journal.h"

/* With none of these, the environment itself is examined. */
struct inputs {
    struct list paths; /* files and directories, and the names of commands and libraries */
    struct list pids, link_lines;
    const struct journal *journal;        /* what logs or a trace say; or NULL */
    struct list unread;                   /* phrases for the logs that are not in that */
    const struct command_result *command; /* the run that the trace is of; or NULL */
    const struct target *target;          /* in place of this machine; or NULL */
    const struct shipment *shipment;      /* that the door has entered; or NULL */
    struct list ignored;                  /* the ids of findings */
    bool with_probe;
    bool with_build; /* `paths` then has at most an environment, which is not examined otherwise */
    bool shows_all_fixes; /* those of notes too, which must then be tried */
};

const struct report *doctor_examine(struct arena *arena, const struct environment *environment,
                                    const struct inputs *inputs);
