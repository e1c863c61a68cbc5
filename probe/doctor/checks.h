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
    enum repairer repairer;           /* which part of cudaresolve would carry a repair out */
    enum severity gravest;            /* a finding is no graver than this */
    const struct home *home;          /* of the requester */
    const struct distribution *owner; /* likewise; or NULL */
    bool loads;                       /* with repairs, the load that it is part of succeeds */
};

/* A sighting of a lookup that had to succeed, in a file that the user named. `plan` may be NULL. */
struct sighting sighting_new(struct doctor *doctor, struct resolver *resolver,
                             const struct plan *plan, const struct lookup *lookup);

/* The missing library, if the requester's own wheel lists it; otherwise NULL. */
const char *sighting_lost_sibling(const struct sighting *sighting);

/* True if the requester would find its library in a wheel, or is likely to be led there. */
bool sighting_reaches_wheels(const struct sighting *sighting);

/* Weighs a sighting's fault by what the files alone tell, and reports it if it counts. */
void check_lookup(const struct sighting *sighting);

/* Reports the fault. Returns the finding that has it. */
struct finding *check_lookup_report(const struct sighting *sighting, enum severity severity,
                                    enum fate fate);

/* The cause of the findings that one missing wheel leads to. */
const char *check_lookup_cause(struct arena *arena, const struct home *home, const char *wheel);

/* The checks of a copy that loads. */
void check_stack(const struct sighting *sighting);
void check_hidden(const struct sighting *sighting);

/* What a file of a Python package misses is judged once all of them have been seen. Returns true if
 * the sighting is kept for that. */
bool check_absence_note(const struct sighting *sighting);
void check_absences(struct doctor *doctor);

/* Remembers a dependency that is sound by itself, to compare it with those of other files. */
void check_shadowing_note(const struct sighting *sighting);
void check_shadowing(struct doctor *doctor);

/* The driver against the kernel module, and against the CUDA release in the simulated process. */
void check_driver(struct doctor *doctor, struct process *process, enum source source);

bool check_driver_is_visible(struct doctor *doctor);

/* `needed` is true if something is known to have failed for want of a driver. */
struct finding *check_driver_missing(struct doctor *doctor, bool needed);

/* Whether tools that ask ldconfig can find the driver. */
void check_driver_cached(struct doctor *doctor);

/* What the process's objects, from index `first` on, need in order to compile at run time. */
void check_compile_files(struct doctor *doctor, struct resolver *resolver, size_t first);
void check_compile_files_of_site(struct doctor *doctor, const struct site *site);

/* `link` may be NULL, for the linker's own search path. */
void check_driver_symbols(struct doctor *doctor, const char *path, struct link_line *link);

/* The same for the symbols that a linker has called undefined. */
void check_undefined_symbols(struct doctor *doctor, struct link_line *link, struct list symbols);

void check_linker_script(struct doctor *doctor, const char *path, const struct link_line *link,
                         enum source source);

/* `dirs` come ahead of nvcc's own when it looks for libcudadevrt.a. */
void check_toolkit(struct doctor *doctor, struct list dirs, const char *archive);

void check_link_order_of_line(struct doctor *doctor, struct link_line *link);
void check_link_order_of_file(struct doctor *doctor, const struct elf_file *file);

void check_preload_into(struct doctor *doctor, const struct elf_file *file);
void check_preload_variable(struct doctor *doctor);
void check_settings(struct doctor *doctor);

void check_runfiles(struct doctor *doctor, const char *dir, struct list dangling);
void check_wheels(struct doctor *doctor, const struct site *site);
void check_conda_files(struct doctor *doctor, struct list dangling);
void check_requirements(struct doctor *doctor, const struct site *site);

/* `probe` is the path of cudaresolve-probe, or NULL if it is not installed. */
void check_probe(struct doctor *doctor, const char *probe);
