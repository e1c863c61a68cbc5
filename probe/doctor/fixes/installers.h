/* The commands of each installer. A new one is a row of the table in installers.c, a value of enum
 * installer, and its sign in facts/install_env.c. */
#pragma once

#include "doctor/fixes/fix.h"

bool installer_takes_wheels(const struct install_env *env);

/* A FIX_INSTALL as a line for the shell. */
const char *installer_line(struct arena *arena, const struct fix *fix);
