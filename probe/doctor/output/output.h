/* The examination as text or JSON. */
#pragma once

#include "doctor/report.h"

#include <jansson.h>

struct style {
    bool colour, verbose;
    bool terse; /* without evidence */
};

/* The verdict, the findings, the overview and the fix. */
const char *output_text(const struct report *report, struct style style);

/* Only the errors and warnings, and the fix; "" if there are none. */
const char *output_problems(const struct report *report, struct style style);

/* From code.c: what each build holds, and with several GPUs, how it fares on each. */
void output_code(struct buf *out, const struct report *report, struct style style);
json_t *output_code_json(const struct report *report);

const char *output_verdict(const struct report *report);

/* From tree.c. */
void output_trees(struct buf *out, const struct report *report);

/* Adds a text that is safe to show between two others; nothing if it is NULL. */
void output_add(struct buf *out, const char *before, const char *text, const char *after);

/* New references. */
json_t *output_json(const struct report *report);
json_t *output_findings_json(const struct report *report);
