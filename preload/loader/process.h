/* A process as the loader sees it: a real one in the hook, a simulated one in the programs. */
#pragma once

#include "base/variables.h"
#include "loader/machine.h"

struct object {
    const char *path;  /* absolute, with links unresolved; "" if unknown */
    struct list names; /* the other names that it answers to */
    struct elf_links links;
    bool resident;         /* already loaded, rather than about to be */
    bool parent_known;     /* see process_parent */
    struct object *parent; /* whose DT_NEEDED brought it in */
    struct list needs;     /* struct need, once walked */
};

struct need {
    const char *name;
    struct object *object; /* NULL if it cannot be loaded */
};

struct process {
    struct arena *arena;
    struct machine *machine;
    struct list objects; /* in load order */
    struct object *program;
    const struct variables *variables; /* as at start-up */
    struct list invoked_as; /* the program's and its script's paths as typed, made absolute */
};

/* A simulated process whose program has just been mapped. `program` may be NULL, for an unknown
 * host. */
struct process *process_new(struct machine *machine, const struct variables *variables,
                            const char *program);

/* The value for `invoked_as`. `executed` is the path given to execve, and `arguments` are the first
 * two that the program gets; any of these may be NULL. */
struct list process_invocations(struct arena *arena, const char *program, const char *executed,
                                const char *const arguments[2]);

/* Adds an object that is about to be loaded. */
struct object *process_add(struct process *process, const struct elf_file *file,
                           struct object *parent);

struct elf_file *process_file(struct process *process, const struct object *object);

/* The object that answers to a name, or that is this file; or NULL. */
struct object *process_find_name(const struct process *process, const char *name);
struct object *process_find_file(struct process *process, const struct elf_file *file);

/* NULL for the program and for what dlopen was asked for: those inherit no DT_RPATH. */
struct object *process_parent(const struct process *process, struct object *object);

/* The next object whose DT_RPATH counts: the parent, then the program, then NULL. */
struct object *process_above(const struct process *process, struct object *object);

/* If `text` starts with $NAME or ${NAME}, what follows it; otherwise NULL. */
const char *process_after_token(const char *text, const char *name);

/* Replaces $ORIGIN, $LIB and $PLATFORM. NULL if the object's origin is unknown. */
const char *process_expand(struct process *process, const struct object *object, const char *text);
