/* Lasting fixes for a lookup, as commands to paste. */
#pragma once

#include "doctor/doctor.h"

/* Makes glibc itself take `right` for the step's name. */
void fix_reach(struct doctor *doctor, struct finding *finding, const struct step *step,
               const char *right);

/* Takes the path entry through which glibc found a wrong copy out of the search. */
void fix_drop_entry(struct doctor *doctor, struct finding *finding, const struct step *step);

/* Installs the library; `comparison` is "==" or ">=". The release may be unknown. */
void fix_install(struct doctor *doctor, struct finding *finding, const struct step *step,
                 const char *comparison, const struct release *release);

/* A rule that sends a name to one file. */
void fix_pin(struct doctor *doctor, struct finding *finding, const char *name, const char *path);

/* The loaded environment modules that bring a CUDA toolkit, in load order. */
struct list fix_cuda_modules(struct arena *arena);
