/* The doctor's inputs. Each function reads one kind, and runs the checks that concern it. */
#pragma once

#include "doctor/doctor.h"
#include "doctor/evidence/linkline.h"

/* How a file came to be examined, which tells how sure it is to be loaded as we simulate it. */
enum source {
    SOURCE_NAMED,     /* the user named it */
    SOURCE_RUNFILES,  /* it is in a runfiles tree, where all is there to be used */
    SOURCE_DIRECTORY, /* it lies in a directory; its host may load other things first */
};

/* How sure it is that a lookup happens, and matters. */
enum need_level {
    NEED_REQUIRED,
    NEED_GUESSED, /* the requester holds the name as a string */
    NEED_OPTIONAL,
};

/* Files and directories, whatever they hold, and the names of commands and libraries. */
void examine_inputs(struct doctor *doctor, struct list words);
void examine_directory(struct doctor *doctor, const char *dir);

/* A link.txt or a build's output. Returns false if there is no link command in it. */
bool examine_link_file(struct doctor *doctor, const char *path);

/* The value of --link-line, which may also be the name of such a file. */
void examine_link_line(struct doctor *doctor, const char *line);

/* What a live process has mapped. */
void examine_pid(struct doctor *doctor, long pid);

/* The directories that the linker searches: those of -L, LIBRARY_PATH, then the system's. `link`
 * may be NULL. */
struct list link_dirs(struct doctor *doctor, const struct link_line *link);

/* What any program that is started in the environment would get. */
void examine_environment(struct doctor *doctor);

/* The names of the CUDA libraries that it could link against. */
struct list environment_visible_names(struct doctor *doctor);

/* Simulated loads. `command` may be a script; `host` is the program that opens the library, or
 * NULL for an unknown one. */
void simulate_program(struct doctor *doctor, const char *command, enum source source);
void simulate_library(struct doctor *doctor, const char *host, const char *path,
                      enum source source);
void simulate_names(struct doctor *doctor, struct list names);

struct trial {
    size_t missing;              /* CUDA libraries of which there is no copy, less the driver */
    const struct lookup *add_on; /* one of them that programs commonly do without; or NULL */
};

/* Loads a library on paper, and reports nothing. */
struct trial simulate_quietly(struct doctor *doctor, const char *host, const char *path);
