/* The one door to the machine. The programs, and the loader's model when it works for them, reach
 * files only through the functions that base/sys.h and base/file.h declare, and door.c defines.
 *
 * Behind it lies this machine, or another root. An overlay may lie on either; see overlay.h. */
#pragma once

#include "base/arena.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

/* From now on, this directory is the root and the working directory. No path or link leads out of
 * it, and no tool is run. Returns 0 or an error number. */
int door_enter(struct arena *arena, const char *root);

/* Back to this machine. */
void door_leave(void);

/* The working directory in the root. */
void door_change_dir(const char *dir);

/* How this process names a path in the root. Returns 0 or a negated error number. */
int door_locate(const char *path, bool follows, char *place, size_t size);

bool door_is_on_this_machine(void);

const struct utsname *door_kernel(void);

/* The file system that holds a path; zeroed if there is none. */
struct statvfs door_volume(const char *path);

/* For a file that is read as it comes, and may be a pipe; "-" is standard input. As fopen. */
FILE *door_stream(const char *path);

/* Has door_stream give this for the path, as a pipe that has been looked into cannot be opened
 * again. */
void door_keep_stream(struct arena *arena, const char *path, FILE *stream);

/* Shows how far a long task has come, if standard error is a terminal. NULL clears the line. */
void door_show_progress(const char *activity, size_t count);
