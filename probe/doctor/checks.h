/* The doctor's checks, each in the file of its name under checks/. */
#pragma once

#include "doctor/evidence.h"

/* One lookup of a simulated load, with all that is known of it. */
struct sighting {
    struct doctor *doctor;
    struct resolver *resolver;
    const struct lookup *lookup;
    struct outcome outcome;
    const struct reason *fault; /* as things stand without the preload, and so without rules */
    const char *script;         /* that the program is started for; or NULL */
    enum source source;
    enum need_level need;
    enum repairer repairer; /* which part of cudaresolve would carry a repair out */
    enum severity gravest;  /* a finding is no graver than this */
};

/* A sighting of a lookup that had to succeed, in a file that the user named. */
struct sighting sighting_new(struct doctor *doctor, struct resolver *resolver,
                             const struct plan *plan, const struct lookup *lookup);

void check_lookup(const struct sighting *sighting);
void check_stack(const struct sighting *sighting);

/* Remembers a dependency that is sound by itself, to compare it with those of other files. */
void check_shadowing_note(const struct sighting *sighting);
void check_shadowing(struct doctor *doctor);

/* The driver against the kernel module, and against the CUDA release in the simulated process. */
void check_driver(struct doctor *doctor, struct process *process, enum source source);

/* `link` may be NULL, for the linker's own search path. */
void check_driver_symbols(struct doctor *doctor, const char *path, const struct link_line *link);
void check_linker_script(struct doctor *doctor, const char *path, const struct link_line *link,
                         enum source source);

/* `dirs` come ahead of nvcc's own when it looks for libcudadevrt.a. */
void check_toolkit(struct doctor *doctor, struct list dirs, const char *archive);

void check_link_order_of_line(struct doctor *doctor, const struct link_line *link);
void check_link_order_of_file(struct doctor *doctor, const struct elf_file *file);

void check_preload_into(struct doctor *doctor, const struct elf_file *file);
void check_preload_variable(struct doctor *doctor);
void check_settings(struct doctor *doctor);

void check_runfiles(struct doctor *doctor, const char *dir, struct list dangling);
void check_wheels(struct doctor *doctor, const char *site);

/* `probe` is the path of cudaresolve-probe, or NULL if it is not installed. */
void check_probe(struct doctor *doctor, const char *probe);
