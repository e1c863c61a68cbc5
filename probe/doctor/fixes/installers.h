/* The commands of each installer. A new one is a row of the table in installers.c, a value of enum
 * installer, and its sign in facts/install_env.c. */
#pragma once

#include "doctor/fixes/fix.h"

bool installer_takes_wheels(const struct install_env *env);

/* Adds a FIX_INSTALL in the form that lasts there; or advice, where no command is sure to work. */
void installer_add(struct finding *finding, struct fix fix);

/* Such a step as a line for the shell. */
const char *installer_line(struct arena *arena, const struct fix *fix);
