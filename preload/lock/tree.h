/* A program's own tree: the directory that is copied when the program is deployed. */
#pragma once

#include "loader/process.h"

struct tree {
    const char *dir;     /* NULL for a program of the system's */
    const char *program; /* "./" and its path in that; or absolute */
};

/* The directory around its runfiles, or else its venv, or else its prefix. */
struct tree tree_of(struct process *process);

/* True for a directory such as /usr, which is nobody's tree. */
bool tree_is_the_systems(const char *dir);
