/* The examination as text, Markdown or JSON. */
#pragma once

#include "doctor/output/overview.h"
#include "doctor/report.h"

#include <jansson.h>

#define OUTPUT_INDENT "         "

enum {
    OUTPUT_COLUMNS = 80
};

/* How many of each the inputs have. */
struct census {
    size_t hosts, ranks; /* in logs */
    size_t installed;    /* in files: programs with CUDA, and modules that have only libraries */
    size_t programs;     /* the first of those alone */
    size_t broken;       /* the programs that an error affects */
};

struct style {
    bool colour, verbose;
    bool folds;           /* missing libraries that the fix supplies share one finding */
    size_t evidence;      /* how many lines of it a finding shows; the report chooses that itself */
    struct census census; /* likewise */
};

/* From text.c: what happened, each cause, the machine, and last the fix. */
const char *output_text(const struct report *report, struct style style);

/* Only the errors and warnings, and the fix; "" if there are none. */
const char *output_problems(const struct report *report, struct style style);

/* From headline.c: one sentence. */
const char *output_headline(const struct report *report, struct census census);

/* From affected.c: the hosts, ranks and programs of a finding, where there are others too. */
struct census output_census(const struct report *report);
void output_affected(struct buf *out, const struct report *report, const struct finding *finding,
                     struct style style);
void output_affected_json(json_t *object, const struct finding *finding);

/* From machine.c: the GPU, the driver and the frameworks, in one line or in full. */
const char *output_machine_line(const struct report *report, const struct overview *overview);
void output_machine(struct buf *out, const struct report *report, const struct overview *overview,
                    struct style style);

/* From code.c: what each build holds, and with several GPUs, how it fares on each. */
void output_code(struct buf *out, const struct report *report, struct style style);
json_t *output_code_json(const struct report *report);

/* From tree.c. */
void output_trees(struct buf *out, const struct report *report);

/* From markdown.c: a text for a bug tracker, under the versions that its readers will ask for. */
const char *output_markdown(const struct report *report, const char *text, const char *details);

/* From lines.c. Both make their text safe to show. The first adds it between two others, and
 * nothing if it is NULL. The second wraps it between words; `indent` starts each line after the
 * first. */
void output_add(struct buf *out, const char *before, const char *text, const char *after);
void output_wrap(struct buf *out, const char *start, const char *indent, const char *text);

/* How many lines of a terminal a text takes. */
size_t output_height(const char *text);

/* From json.c. The values are new references. */
const char *output_verdict(const struct report *report);
json_t *output_json(const struct report *report);
json_t *output_findings_json(struct list findings);
