#include "lock/tree.h"

bool tree_is_the_systems(const char *dir)
{
    return str_glob_any("/ /usr /usr/local /tmp /opt /home /usr/lib /usr/lib/* /usr/lib64/* "
                        "/usr/libexec* /usr/share/*",
                        dir);
}

/* `program` is a path that leads to the program. */
static struct tree tree_at(struct process *process, const char *dir, const char *program)
{
    struct arena *arena = process->arena;
    const char *real = path_real(arena, dir);
    if (!real || tree_is_the_systems(real))
        return (struct tree){.program = process->program->path};
    const char *rest = path_is_under(program, dir) ? program + strlen(dir) : NULL;
    return (struct tree){real, rest ? str_printf(arena, ".%s", rest) : process->program->path};
}

static struct tree around_runfiles(struct process *process, struct list paths)
{
    struct arena *arena = process->arena;
    LIST_EACH (const char, path, paths) {
        const char *runfiles = path_ancestor(arena, path, "*.runfiles");
        if (!runfiles && !path_is_dir(runfiles = str_printf(arena, "%s.runfiles", path)))
            continue;
        const char *dir = path_real(arena, path_dir(arena, runfiles));
        bool is_program = elf_same_file(machine_file(process->machine, path),
                                        process_file(process, process->program));
        if (dir)
            return tree_at(process, dir,
                           is_program ? path_with_real_dir(arena, path) : process->program->path);
    }
    return (struct tree){0};
}

/* A venv's Python is a link to another's, under several names. */
static struct tree venv_of(struct process *process)
{
    struct arena *arena = process->arena;
    LIST_EACH (const char, path, process->invoked_as) {
        if (!str_after(path_base(path), "python") ||
            !path_exists(path_join(arena, path_dir(arena, path), "../pyvenv.cfg")))
            continue;
        const char *dir = path_dir(arena, path_dir(arena, path_with_real_dir(arena, path)));
        return tree_at(process, dir, path_join(arena, dir, "bin/python"));
    }
    return (struct tree){0};
}

/* Above bin, and as far up as the program's own run path goes. */
static const char *prefix_of(struct process *process)
{
    const struct elf_links *links = &process->program->links;
    const char *dir = path_dir(process->arena, process->program->path);
    size_t levels = str_glob_any("bin sbin libexec", path_base(dir));
    LIST_EACH_OF (const char, entry,
                  str_split(process->arena, links->runpath ? links->runpath : links->rpath, ":")) {
        size_t count = 0;
        for (const char *at = process_after_token(entry, "ORIGIN");
             at && (at = str_after(at, "/.."));)
            count++;
        levels = count > levels ? count : levels;
    }
    for (; levels; levels--)
        dir = path_dir(process->arena, dir);
    return dir;
}

struct tree tree_of(struct process *process)
{
    struct list paths = {0};
    list_extend(process->arena, &paths, process->invoked_as);
    list_add_unique(process->arena, &paths, process->program->path);
    struct tree tree = around_runfiles(process, paths);
    if (!tree.dir)
        tree = venv_of(process);
    return tree.dir ? tree : tree_at(process, prefix_of(process), process->program->path);
}
