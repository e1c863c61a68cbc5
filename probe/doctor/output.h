/* The examination as text or JSON. */
#pragma once

#include "doctor/doctor.h"

const char *output_text(const struct doctor *doctor, bool colour);
const char *output_json(const struct doctor *doctor);
