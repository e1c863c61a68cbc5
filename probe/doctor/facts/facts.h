/* All that the inputs have shown. Nothing here judges it. */
#pragma once

#include "doctor/facts/calls.h"
#include "doctor/facts/fatbin.h"
#include "doctor/facts/install_env.h"
#include "doctor/facts/target.h"
#include "exec/launch.h"

/* How a file came to be examined, which tells how sure it is to be loaded as we take it to be. */
enum source {
    SOURCE_NAMED,       /* the user named it */
    SOURCE_RUNFILES,    /* it is in a runfiles tree, where all is there to be used */
    SOURCE_DIRECTORY,   /* it lies in a directory; its host may load other things first */
    SOURCE_SEARCH_PATH, /* any program could load it, and none is known to */
    SOURCE_MAPPED,      /* a live process has it */
    SOURCE_LOG,         /* a process logged the lookup */
};

/* A line of the tree of what will load. */
struct node {
    const char *name, *path, *release;
    struct loader_choice found;
    bool at_run_time, cuda;
    bool is_from_text; /* only a text has named the file at the root */
    struct list hides;
    struct list children;
};

/* The command that `why` ran. */
struct command_result {
    const char *line;    /* for a shell */
    const char *title;   /* for people */
    const char *program; /* the path of its file */
    int status;          /* as from waitpid */
};

/* A real or simulated process that has CUDA libraries. */
struct process_facts {
    struct process *process;
    enum source source;
    struct driver_facts driver;
    const struct call_history *calls; /* of a real one; or NULL */
};

/* What a real process did, so that it can be done again on paper. */
struct run {
    const struct process_record *recorded; /* or NULL */
    struct list opens; /* struct remark: a caller; text: the name that it opened */
};

/* GPU code that the driver would not take. */
struct refusal {
    const struct call_history *history;
    const struct call_event *call;
    const char *kernel;        /* as in its source; or NULL */
    const struct build *build; /* or NULL */
    struct gpu_code code;
};

/* An entry of a linker script that leads to no file. */
struct script_gap {
    const char *script, *entry, *name;
    const char *replacement; /* or NULL */
};

/* A path, and what there is to say of it. */
struct remark {
    const char *path, *text;
    struct list items;
    bool is_cuda;
};

struct facts {
    struct arena *arena;
    const struct environment *environment;
    struct launcher *launcher;
    struct machine *machine;
    struct inventory *inventory;
    struct sites sites;

    struct target target;
    const struct command_result *command; /* or NULL */
    bool is_of_this_shell;                /* not so for logs, which may come from anywhere */
    bool tells_of_failure;                /* a text says that a link has failed */
    bool is_of_any_program;               /* that this shell may start */

    struct list lookups;           /* struct lookup_context */
    struct list clashes;           /* struct clash */
    struct list processes;         /* struct process_facts */
    struct list programs;          /* struct launch: those that the user would start */
    struct list binaries;          /* struct elf_file */
    struct list distributions;     /* struct distribution: those of the files that are examined */
    struct list damaged;           /* those of them whose metadata is */
    struct list frameworks;        /* struct framework */
    struct list orphans;           /* struct orphans */
    struct list overwritten;       /* struct overwritten */
    struct list unbound;           /* struct unbound */
    struct list messages;          /* struct message */
    struct list runs;              /* struct run */
    struct list compile_needs;     /* struct compile_need */
    struct list links;             /* struct link_line */
    struct list driver_imports;    /* struct driver_imports */
    struct list perhaps_loaded;    /* the struct object that a simulation only guesses at */
    struct list builds;            /* struct build */
    struct list histories;         /* struct call_history */
    struct list refusals;          /* struct refusal */
    struct list losses, unwatched; /* as in struct journal */
    struct list script_gaps;       /* struct script_gap */
    struct list nvcc_uses;         /* struct nvcc_use */
    struct list lacking_nvcc;      /* those of them without a path */
    struct list toolkits;          /* struct toolkit */
    struct list lost_preloads;     /* the entries of LD_PRELOAD that lead to no file */
    struct json_t *probe;          /* the probe's result, or NULL */
    bool preload_helps_probe;
    struct json_t *kernel_trial; /* the same for the driver alone, after a run that failed */

    /* These hold struct remark. */
    struct list runfiles;     /* a tree; items: its dangling links */
    struct list manifests;    /* a manifest; items: its targets that are gone */
    struct list conda_losses; /* a dangling link; text: its package; items: the exact release */
    struct list
        newest_imports;       /* a file that is linked against libcuda; text: its newest function */
    struct list replaced;     /* a mapped library that has been removed */
    struct list unread_files; /* a file in a directory; text: why */
    struct list absent_inputs;  /* a file on a link line */
    struct list absent_options; /* the NAME of a -lNAME; items: the directories searched */

    struct list trees;            /* struct node */
    struct list libraries;        /* the struct library that are in use */
    struct list covered, skipped; /* phrases: what was read, and what was not */
    struct list unread;           /* phrases for what should have been read, and was not */
    struct list unreadable;       /* messages about inputs that were refused */
    size_t accounts;              /* how often one of those four has been added to */

    struct table texts, seen, simulated, run_time_names, strings, builds_by_file;
};

/* Without a target, that is this machine. */
struct facts *facts_new(struct arena *arena, const struct environment *environment,
                        const struct target *target);

/* The same, as things would be after the changes. What they leave alone is not read again. */
struct facts *facts_after(const struct facts *before, const struct changes *changes);

/* True if there was a command, and it failed by itself. */
bool facts_has_failed(const struct facts *facts);

/* A symbol as it is in the source, if c++filt is at hand. */
const char *facts_demangled(struct facts *facts, const char *symbol);

/* Each input ends in one of the first three: it is read, named as unread, or refused. The last two
 * rule out the verdict "sound". The fourth is for what does not bear on the verdict. */
void facts_cover(struct facts *facts, const char *format, ...) PRINTF_LIKE(2, 3);
void facts_leave_unread(struct facts *facts, const char *what, const char *cause);
void facts_cannot_read(struct facts *facts, const char *path, const char *cause);
void facts_skip(struct facts *facts, const char *format, ...) PRINTF_LIKE(2, 3);

/* A file that should be readable, and is not. That is a finding too. */
void facts_note_damaged(struct facts *facts, const char *path, const char *cause);

void facts_remark(struct facts *facts, struct list *list, struct remark remark);

/* Notes that a CUDA library is in use. The path may be NULL. */
void facts_use(struct facts *facts, const char *path);

/* The distribution may be NULL. */
void facts_add_distribution(struct facts *facts, const struct distribution *distribution);

/* Takes in the package of a file that was loaded, if that is a framework. */
void facts_add_framework(struct facts *facts, const char *path);

/* Takes in the objects from index `first` on: their packages, their GPU code, and what they compile
 * with. Returns NULL if the process has no CUDA. */
struct process_facts *facts_add_process(struct facts *facts, struct resolver *resolver,
                                        size_t first, enum source source);

/* A new process of an unknown program, started in the environment. */
struct resolver *facts_any_program(struct facts *facts);

/* The names of the CUDA libraries that it could link against. */
struct list facts_visible_names(struct facts *facts);

/* The parts of a decision in words; see log/words.h. The second is NULL for a miss. */
const char *facts_reason(const struct facts *facts, const struct reason *reason);
const char *facts_via(const struct facts *facts, const struct loader_choice *found);

static inline struct library *facts_library(struct facts *facts, const char *path)
{
    return library_at(facts->inventory, path);
}

static inline const char *facts_variable(const struct facts *facts, const char *name)
{
    return environment_get(facts->environment->entries, name);
}
