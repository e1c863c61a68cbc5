#include "formats/buildlog.h"

#include "base/file.h"

#define LINKERS                                                                                    \
    "cc c++ *gcc *g++ *gcc-[0-9]* *g++-[0-9]* *-cc *-c++ clang clang++ clang*-[0-9]* nvcc nvc "    \
    "nvc++ "                                                                                       \
    "nvfortran pgcc pgc++ pgfortran *gfortran ifort ifx icc icx icpc icpx mpicc mpicxx mpic++ "    \
    "mpiCC mpif90 mpifort "                                                                        \
    "CC ftn ld ld.* *-ld"

enum {
    MAX_DEPTH = 256,
    MAX_LABEL_WORDS = 4 /* a time, a step's number, "libtool: link:" and the like */
};

struct build_line {
    const char *dir, *text;
};

struct reading {
    struct arena *arena;
    struct list links;
    bool follows_scripts;
};

const char *build_log_dir_of(struct arena *arena, const char *path)
{
    const char *files = path_ancestor(arena, path, "CMakeFiles");
    return files && str_equal(path_base(path), "link.txt") ? path_dir(arena, files) : NULL;
}

static const char *entered(struct arena *arena, const char *from, const char *dir)
{
    return *dir == '/' || !from ? dir : path_join(arena, from, dir);
}

/* The length of the first simple command, with quotation marks heeded. */
static size_t command_length(const char *text)
{
    char quote = '\0';
    const char *at = text;
    for (; *at && (quote || !strchr("&|;<>", *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'')
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? '\0' : *at);
    }
    /* The 2 of "2>&1" belongs to that. */
    return (size_t)(at - text) - (*at == '>' && at - text > 1 && at[-1] == '2' && at[-2] == ' ');
}

/* The command from its compiler's name on, with any assignments before that; NULL if it has none.
 */
static const char *from_linker(struct arena *arena, const char *command)
{
    const char *assignments = NULL;
    for (int i = 0; i <= MAX_LABEL_WORDS && *(command += strspn(command, " \t(")); i++) {
        char *word = str_slice(arena, command, strcspn(command, " \t"));
        if (!assignments && str_glob("[A-Z_]*=*", word))
            assignments = command;
        word[strcspn(word + 1, "\"'") + 1] = '\0';
        if (str_glob_any(LINKERS, path_base(word)) && !str_ends(word, ":"))
            return assignments ? assignments : command;
        command += strcspn(command, " \t");
    }
    return NULL;
}

static void take_line(struct reading *reading, const char *dir, const char *line);

static void take_script(struct reading *reading, const char *path)
{
    struct arena *arena = reading->arena;
    reading->follows_scripts = false;
    LIST_EACH_OF (const char, line,
                  str_split(arena, file_read(arena, path, LINK_LINE_MAX_SIZE).bytes, "\r\n"))
        take_line(reading, build_log_dir_of(arena, path), line);
    reading->follows_scripts = true;
}

/* Returns the directory that the next command of the line runs in. */
static const char *take_command(struct reading *reading, const char *dir, char *command)
{
    struct arena *arena = reading->arena;
    const char *change = str_after(command + strspn(command, " \t("), "cd ");
    const char *script = strstr(command, "cmake_link_script ");
    const char *linking = from_linker(arena, command);
    if (change || script) {
        struct list words = link_line_parse(arena, change ? change : strchr(script, ' ')).words;
        if (words.count && !change && reading->follows_scripts)
            take_script(reading, entered(arena, dir, words.items[0]));
        return words.count && change ? entered(arena, dir, words.items[0]) : dir;
    }
    if (!linking)
        return dir;
    if (str_ends(command, ")") && !strchr(linking, '('))
        command[strlen(command) - 1] = '\0';
    struct link_line *link = ARENA_NEW(arena, struct link_line);
    *link = link_line_parse_in(arena, dir, linking);
    bool links = link->inputs.count || link->error;
    LIST_EACH (const char, word, link->words)
        links &= !str_glob_any("-c -dc -E -S -M", word);
    if (links)
        list_add(arena, &reading->links, link);
    return dir;
}

static void take_line(struct reading *reading, const char *dir, const char *line)
{
    for (size_t length; *line; line += length + (line[length] != '\0')) {
        length = command_length(line);
        dir = take_command(reading, dir, str_slice(reading->arena, line, length));
    }
}

struct build_log build_log_new(struct arena *arena, const char *dir)
{
    struct build_log log = {.arena = arena};
    list_add(arena, &log.dirs, dir);
    return log;
}

/* Most lines are of no use, so each is first read in memory that is then given back. */
struct look {
    struct arena arena;
    struct build_log *log;
    const char *line;
};

static const char *kept(struct build_log *log, const char *text)
{
    if (!table_get(&log->seen, text)) {
        log->bytes += strlen(text);
        table_put(log->arena, &log->seen, text, str_copy(log->arena, text));
    }
    return table_get(&log->seen, text);
}

static void look_at_line(void *context)
{
    struct look *look = context;
    struct build_log *log = look->log;
    struct reading reading = {&look->arena, .follows_scripts = true};
    const char *dir = log->dirs.items[log->dirs.count - 1];
    const char *inner = strstr(look->line, ": Entering directory ");
    if (inner) {
        inner = str_after(inner, ": Entering directory ");
        inner += strspn(inner, "`'");
        if (log->dirs.count < MAX_DEPTH)
            list_add(log->arena, &log->dirs,
                     kept(log, entered(&look->arena, dir,
                                       str_slice(&look->arena, inner,
                                                 strlen(inner) - str_ends(inner, "'")))));
        return;
    }
    const char *key = str_printf(&look->arena, "%s\n%s", dir ? dir : "", look->line);
    if (!table_get(&log->seen, key))
        take_line(&reading, dir, look->line);
    if (reading.links.count)
        list_add(log->arena, &log->lines,
                 ARENA_COPY(log->arena, ((struct build_line){dir, kept(log, key) + strlen(key) -
                                                                      strlen(look->line)})));
}

/* A link command has a compiler among its first words, and no -c unless another command follows. */
static bool may_link(const char *line)
{
    static const char *const marks[] = {"cc", "++", "clang", "nv",   "ld",   "pg",        "if",
                                        "ic", "CC", "ftn",   "fort", "mpif", "cmake_link"};
    if ((strstr(line, " -c ") && !strstr(line, "&&")) || !strpbrk(line, "-.@"))
        return false;
    bool has_input = strstr(line, " -l") || strstr(line, ".o") || strstr(line, ".so") ||
                     strstr(line, ".a") || strstr(line, "link.txt") || strstr(line, " @") ||
                     strstr(line, "-Wl,");
    for (size_t i = 0; has_input && i < COUNT_OF(marks); i++)
        if (strstr(line, marks[i]))
            return true;
    return false;
}

void build_log_add_line(struct build_log *log, const char *line)
{
    struct look look = {.log = log, .line = line};
    if (strstr(line, ": Leaving directory "))
        log->dirs.count -= log->dirs.count > 1;
    else if (!strstr(line, ": Entering directory ") && !may_link(line))
        return;
    else if (log->lines.count >= BUILD_LOG_MAX_COMMANDS || log->bytes > LINK_LINE_MAX_SIZE)
        log->is_cut = true;
    else if (!arena_guard(&look.arena, look_at_line, &look))
        arena_exhausted(log->arena);
    arena_release(&look.arena);
}

struct build_log build_log_parse(struct arena *arena, const char *dir, const char *text)
{
    struct build_log log = build_log_new(arena, dir);
    struct buf line = {.arena = arena};
    LIST_EACH_OF (const char, part, str_split(arena, str_printf(arena, "%s\n", text), "\n")) {
        buf_add_bytes(&line, part, strlen(part) - str_ends(part, "\\"));
        if (str_ends(part, "\\"))
            continue;
        build_log_add_line(&log, buf_finish(&line));
        line.length = 0;
    }
    return log;
}

struct list build_log_links(const struct build_log *log)
{
    struct reading reading = {log->arena, .follows_scripts = true};
    LIST_EACH (const struct build_line, line, log->lines)
        take_line(&reading, line->dir, line->text);
    return reading.links;
}
