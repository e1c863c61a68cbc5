/* What an image runs. Any other program that lies in it is left alone. */
#include "doctor/image/image.h"

#include "doctor/inputs.h"
#include "doctor/loading/loading.h"
#include "formats/oci.h"
#include "formats/secrets.h"

#define SHELLS "sh bash dash ash zsh ksh"

/* These run the rest of their arguments. */
#define WRAPPERS                                                                                   \
    "tini tini-static dumb-init docker-init catatonit env exec nohup nvidia_entrypoint.sh"

/* After one of these, the next program no longer has the image's own variables or cache. */
#define CHANGES                                                                                    \
    "*LD_LIBRARY_PATH=* *LD_PRELOAD=* PATH=* export?PATH=* source?* .?* *ldconfig* *activate* "    \
    "cd?*"

#define SYSTEM_DIRS "bin boot dev etc lib lib32 lib64 libx32 proc run sbin sys tmp usr var"

enum {
    MAX_SCRIPT_SIZE = 1024 * 1024,
    MAX_SCRIPTS = 64
};

struct start {
    struct facts *facts;
    struct list programs;
    size_t scripts;
    bool is_open; /* it ends in a shell, where the user may run anything */
};

static void take_command(struct start *start, struct list words, bool is_certain);

static void give_up(struct start *start, const char *line)
{
    struct facts *facts = start->facts;
    facts_leave_unread(facts,
                       str_printf(facts->arena, "what the entry point runs after '%.60s'",
                                  secrets_cut(facts->arena, line)),
                       "name the program, as in 'cudaresolve doctor --root IMAGE PROGRAM'");
}

/* Takes the first word of each command for a program. `rest` is what "$@" stands for. */
static void take_script(struct start *start, const char *text, struct list rest)
{
    struct arena *arena = start->facts->arena;
    LIST_EACH_OF (const char, line,
                  str_split(arena, ++start->scripts <= MAX_SCRIPTS ? text : NULL, "\n")) {
        LIST_EACH_OF (const char, command,
                      str_split(arena, line[strspn(line, " \t")] == '#' ? NULL : line, ";&|")) {
            struct list words = {0};
            command += strspn(command, " \t");
            LIST_EACH_OF (const char, word, str_split(arena, command, " \t\r\"'"))
                if (str_glob_any("$@ ${@} $[*]", word))
                    list_extend(arena, &words, rest);
                else if (*word && (words.count || !str_glob_any("then else do exec", word)))
                    list_add(arena, &words, word);
            if (str_glob_any(CHANGES, command) && !str_after(command, "./")) {
                give_up(start, command);
                return;
            }
            take_command(start, words, str_after(command, "exec "));
        }
    }
}

static struct list after(struct list words, size_t count)
{
    count = count < words.count ? count : words.count;
    return (struct list){words.items + count, words.count - count, words.count - count};
}

static void take_shell(struct start *start, struct list arguments)
{
    struct arena *arena = start->facts->arena;
    bool has_text = false;
    for (; arguments.count && str_after(arguments.items[0], "-"); arguments = after(arguments, 1))
        has_text |= str_glob_any("-c -[a-z]*c", arguments.items[0]);
    const char *first = arguments.count ? arguments.items[0] : NULL;
    const char *text = has_text || !first ? first : file_read(arena, first, MAX_SCRIPT_SIZE).bytes;
    start->is_open |= !first;
    if (first && !text)
        facts_leave_unread(start->facts, first,
                           "the entry point runs it, and it is not in the image");
    take_script(start, text, after(arguments, has_text ? 2 : 1));
}

/* Unless it is certain to run, a word that names no program may be the shell's own. */
static void take_command(struct start *start, struct list words, bool is_certain)
{
    struct facts *facts = start->facts;
    while (words.count && (str_glob_any(WRAPPERS, path_base(words.items[0])) ||
                           str_glob_any("-* *=*", words.items[0]))) {
        if (str_glob_any("LD_*=* PATH=*", words.items[0])) {
            give_up(start, words.items[0]);
            return;
        }
        words = after(words, 1);
    }
    const char *name = words.count ? words.items[0] : NULL;
    const char *path = !name ? NULL
                       : strchr(name, '/')
                           ? path_absolute(facts->arena, name)
                           : program_find(facts->arena, name, facts->environment->search);
    if (name && *name == '$' && !strchr(name, '('))
        give_up(start, name);
    else if (name && (!path || !program_may_run(path)) && is_certain)
        facts_leave_unread(facts, name,
                           "the entry point runs it, and the image has no such program");
    if (!path || !program_may_run(path))
        return;
    const struct elf_file *file =
        program_resolve(facts->machine, path, facts->environment->search).file;
    struct list arguments =
        list_of(facts->arena, facts_file(facts, path)->state == ELF_VALID ? NULL : path);
    list_extend(facts->arena, &arguments, after(words, 1));
    if (str_glob_any(SHELLS, path_base(file->path)))
        take_shell(start, arguments);
    else
        list_add_unique(facts->arena, &start->programs, path);
}

/* One Python of each directory stands for the environment there. */
static void add_environments(struct start *start)
{
    struct facts *facts = start->facts;
    struct arena *arena = facts->arena;
    struct list dirs = {0};
    LIST_EACH (const char, program, start->programs)
        if (str_after(path_base(program_resolve(facts->machine, program, facts->environment->search)
                                    .file->path),
                      "python"))
            list_add_unique(arena, &dirs, path_real(arena, path_dir(arena, program)));
    LIST_EACH_OF (const char, dir, str_split(arena, facts->environment->search, ":")) {
        const char *python = *dir == '/' ? program_find(arena, "python3", dir) : NULL;
        python = python || *dir != '/' ? python : program_find(arena, "python", dir);
        if (python && !list_has_string(dirs, path_real(arena, dir))) {
            list_add(arena, &dirs, path_real(arena, dir));
            list_add(arena, &start->programs, python);
        }
    }
}

static void examine_root(struct facts *facts)
{
    const struct oci_image *image = facts->shipment->image;
    struct start start = {facts, .is_open = !image || !image->command.count};
    if (image)
        take_command(&start, image->command, true);
    add_environments(&start);
    input_files(facts, start.programs);
    if (start.is_open)
        input_environment(facts);
    /* Nothing tells what a bare root is for, so whatever is not the system's counts. */
    LIST_EACH_OF (const char, dir, image ? (struct list){0} : facts_glob(facts, "/", "*"))
        if (!str_glob_any(SYSTEM_DIRS, path_base(dir)) && path_is_dir(dir))
            input_programs_in(facts, dir);
    if (image && image->others)
        facts_leave_unread(facts, facts->shipment->title,
                           str_printf(facts->arena, "it has %s too; save each by itself",
                                      str_counted(facts->arena, image->others, "other image")));
    facts_skip(facts, "programs in the image that its entry point does not run");
}

void input_shipment(struct facts *facts, struct list paths)
{
    LIST_EACH_OF (const struct shipped_tree, tree,
                  paths.count ? (struct list){0} : facts->shipment->trees) {
        elf_model_x86(tree->x86_over_arm ? tree->x86_over_arm > 0 : ELF_HOST_IS_X86);
        input_files(facts, list_of(facts->arena, tree->dir));
    }
    if (paths.count)
        input_files(facts, paths);
    else if (facts->shipment->is_root)
        examine_root(facts);
    /* Whether the library could be preloaded there is beside the point. */
    facts->loading->programs.count = 0;
}
