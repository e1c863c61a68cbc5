#include "launch/trace.h"

#include "launch/capture.h"

#define ARROW " => "

enum {
    TRACE_SECONDS = 60
};

/* "\tNAME => PATH (0xADDRESS)", or "\tNAME => not found". */
static void read_line(struct arena *arena, struct trace *trace, char *line)
{
    char *arrow = strstr(line, ARROW);
    char *address = strrchr(line, '(');
    if (*line != '\t') {
        list_add_unique(arena, &trace->complaints, *line ? line : NULL);
        return;
    }
    if (address && str_after(address, "(0x"))
        address[-1] = '\0';
    if (arrow)
        *arrow = '\0';
    const char *path = arrow ? arrow + strlen(ARROW) : line + 1;
    if (!table_get(&trace->paths, line + 1))
        table_put(arena, &trace->paths, line + 1, str_equal(path, "not found") ? "" : path);
}

struct trace *trace_run(const struct launch *launch, char *const *entries, bool relocate)
{
    struct arena *arena = launch->resolver.arena;
    const char *loader = launch->program.file->interpreter;
    const char *words[] = {loader, launch->resolver.process->program->path, NULL};
    /* Any other loader would take this for the order to run the program. */
    if (!loader || !file_search(arena, loader, "TRACE_LOADED_OBJECTS", NULL, NULL))
        return NULL;
    entries = environment_with(arena, entries, "LD_TRACE_LOADED_OBJECTS", "1");
    entries = environment_with(arena, entries, "LD_WARN", relocate ? "1" : NULL);
    entries = environment_with(arena, entries, "LD_DEBUG", NULL);
    entries = environment_with(arena, entries, "LD_VERBOSE", NULL);
    const char *output = capture(arena, (char *const *)words, entries, true, TRACE_SECONDS);
    struct list lines = str_split(arena, output, "\n");
    struct trace *trace = ARENA_NEW(arena, struct trace);
    LIST_EACH (char, line, lines)
        read_line(arena, trace, line);
    return trace->paths.entries ? trace : NULL;
}

/* The trace speaks only for objects that glibc loads by itself. */
static bool is_traced(struct process *process, const struct trace *trace,
                      const struct object *object)
{
    LIST_EACH (const char, name, object->names) {
        const char *path = table_get(&trace->paths, name);
        if (path &&
            elf_same_file(machine_file(process->machine, path), process_file(process, object)))
            return true;
    }
    return object == process->program;
}

static void ask(struct process *process, struct object *requester, const char *name,
                struct found *found)
{
    const struct trace *trace = process->oracle_state;
    const char *path = table_get(&trace->paths, name);
    if (!path || !is_traced(process, trace, requester))
        return;
    struct elf_file *file = machine_file(process->machine, path);
    if (!*path && found->file)
        *found = (struct found){0};
    else if (*path && !elf_same_file(file, found->file))
        *found = search_result(process, (struct search_entry){.via = VIA_UNKNOWN}, file);
}

void trace_attach(struct trace *trace, struct launch *launch)
{
    struct process *process = launch->resolver.process;
    process->oracle = trace ? ask : NULL;
    process->oracle_state = trace;
    process->oracle_is_free = true;
}
