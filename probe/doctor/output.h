/* The examination as text or JSON. */
#pragma once

#include "doctor/doctor.h"

#include <jansson.h>

const char *output_text(const struct doctor *doctor, bool colour);

/* A new reference. */
json_t *output_json(const struct doctor *doctor);
