/* The release of a toolkit, from its files. */
#pragma once

#include "doctor/doctor.h"

/* Unknown if no header or version.txt tells. */
struct release toolkit_release(const struct doctor *doctor, const char *home);

/* The release that follows a mark in a text, which may be NULL. */
struct release toolkit_release_after(const char *text, const char *mark);
