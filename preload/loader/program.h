/* What the kernel starts for a command, and whether a preload gets into it. */
#pragma once

#include "loader/machine.h"

/* True if the user may execute the file. */
bool program_may_run(const char *path);

/* The file that execvp would run; NULL if there is none. `search` is PATH, or NULL. */
const char *program_find(struct arena *arena, const char *name, const char *search);

struct program {
    struct elf_file *file; /* the command, or the interpreter that runs it in the end */
    struct list prefix;    /* the arguments that go ahead of a script's name */
    bool through_env;      /* a "#!/usr/bin/env" starts the interpreter */
};

/* With `search`, the step of a "#!/usr/bin/env" is taken too. */
struct program program_resolve(struct machine *machine, const char *path, const char *search);

/* Why LD_PRELOAD has no effect on a program. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,
    OBSTACLE_SETUID,       /* to another user */
    OBSTACLE_MAYBE_SETUID, /* to this user, or setgid */
    OBSTACLE_CAPABILITIES,
    OBSTACLE_OTHER_CLASS,
    OBSTACLE_OTHER_MACHINE,
    OBSTACLE_MUSL,
};

/* `in_host` is true in another's process, where a seccomp filter may kill for a closer look. */
enum obstacle program_obstacle(struct arena *arena, const struct elf_file *file, bool in_host);

/* A clause about the program, such as "it is statically linked". */
const char *program_obstacle_words(enum obstacle obstacle);

/* Why the library will not see all that a program does, as such a clause; or NULL. */
const char *program_escape(struct arena *arena, const char *path, const struct elf_file *file);

#define PROGRAM_ASAN_NAMES "libasan.so* libclang_rt.asan*.so"
