/* The doctor's checks, each in the file of its name. */
#pragma once

#include "doctor/doctor.h"
#include "doctor/evidence/linkline.h"

/* How sure it is that a file is loaded in the way that we imagine. */
enum standing {
    STANDING_NAMED,    /* the user named it */
    STANDING_RUNFILES, /* it is in a runfiles tree, where all is there to be used */
    STANDING_FOUND,    /* it lies in a directory; its host may load other things first */
};

/* How sure it is that a lookup happens, and matters. */
enum want {
    WANT_REQUIRED,
    WANT_GUESSED, /* the requester holds the name as a string */
    WANT_OPTIONAL,
};

/* Files and directories, whatever they hold. */
void check_inputs(struct doctor *doctor, struct list paths);
void check_directory(struct doctor *doctor, const char *dir);
void check_environment(struct doctor *doctor);

/* Loads on paper. `host` may be NULL. */
void check_load_program(struct doctor *doctor, const char *path, enum standing standing);
void check_load_library(struct doctor *doctor, const char *host, const char *path,
                        enum standing standing);
void check_load_names(struct doctor *doctor, struct list names);

/* One lookup of such a load. */
void check_lookup(struct doctor *doctor, struct step *step, enum standing standing, enum want want,
                  bool at_start);

/* Remembers a dependency that is sound by itself, to compare it with those of other files. */
void check_shadowing_note(struct doctor *doctor, struct step *step, enum standing standing);
void check_shadowing(struct doctor *doctor);

/* The driver against the kernel module, and against the CUDA release in the imagined process. */
void check_driver(struct doctor *doctor, enum standing standing);

/* `link` may be NULL, for the linker's own search path. */
void check_driver_symbols(struct doctor *doctor, const char *path, const struct link_line *link);
void check_linker_script(struct doctor *doctor, const char *path, const struct link_line *link,
                         enum standing standing);

/* `dirs` come ahead of nvcc's own when it looks for libcudadevrt.a. */
void check_toolkit(struct doctor *doctor, struct list dirs, const char *archive);

void check_link_line(struct doctor *doctor, const char *line);
void check_link_order_of_line(struct doctor *doctor, const struct link_line *link);
void check_link_order_of_file(struct doctor *doctor, const struct elf_file *file);

/* If the preload cannot work, the findings from index `first` on are beyond its repair. */
void check_preload_into(struct doctor *doctor, const struct elf_file *file, size_t first);
void check_preload_variable(struct doctor *doctor);
void check_rules(struct doctor *doctor);

void check_runfiles(struct doctor *doctor, const char *dir, struct list dangling);
void check_wheels(struct doctor *doctor, const char *site);

/* `probe` is the path of cudaresolve-probe, or NULL if it is not installed. */
void check_probe(struct doctor *doctor, const char *probe);
