#include "doctor/facts/buildlog.h"

#include "base/file.h"

#define LINKERS                                                                                    \
    "cc c++ *gcc *g++ *gcc-[0-9]* *g++-[0-9]* *-cc *-c++ clang clang++ clang*-[0-9]* nvcc nvc "    \
    "nvc++ "                                                                                       \
    "nvfortran pgcc pgc++ pgfortran *gfortran ifort ifx icc icx icpc icpx mpicc mpicxx mpic++ "    \
    "mpiCC mpif90 mpifort "                                                                        \
    "CC ftn ld ld.* *-ld"

enum {
    MAX_LOG_SIZE = 256 * 1024 * 1024,
    MAX_LABEL_WORDS = 4 /* a time, a step's number, "libtool: link:" and the like */
};

struct reading {
    struct arena *arena;
    struct build_log log;
    struct list dirs; /* make's, as a stack; the first is the start */
    bool follows_scripts;
};

static const char *dir_of_script(struct arena *arena, const char *path)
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

static void take_text(struct reading *reading, const char *text);

static void take_script(struct reading *reading, const char *path)
{
    struct arena *arena = reading->arena;
    struct reading inner = {arena, reading->log, .follows_scripts = false};
    list_add(arena, &inner.dirs, dir_of_script(arena, path));
    take_text(&inner, file_read(arena, path, LINK_LINE_MAX_SIZE).bytes);
    reading->log = inner.log;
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
        list_add(arena, &reading->log.links, link);
    return dir;
}

/* What follows a mark, less its quotation marks; or NULL. */
static const char *quoted_after(struct arena *arena, const char *line, const char *mark)
{
    const char *at = strstr(line, mark);
    if (!at)
        return NULL;
    at += strlen(mark);
    at += strspn(at, "`'\xe2\x80\x98");
    const char *end = strrchr(at, '\'');
    end = end ? end : strstr(at, "\xe2\x80\x99");
    return str_slice(arena, at, end ? (size_t)(end - at) : strlen(at));
}

static void take_line(struct reading *reading, const char *line)
{
    struct arena *arena = reading->arena;
    const char *dir = reading->dirs.items[reading->dirs.count - 1];
    const char *word;
    if ((word = quoted_after(arena, line, ": Entering directory "))) {
        list_add(arena, &reading->dirs, entered(arena, dir, word));
    } else if (strstr(line, ": Leaving directory ")) {
        reading->dirs.count -= reading->dirs.count > 1;
    } else if ((word = quoted_after(arena, line, "undefined reference to ")) ||
               (word = quoted_after(arena, line, "undefined symbol: "))) {
        list_add(arena, &reading->log.undefined, word);
    } else {
        for (size_t length; *line; line += length + (line[length] != '\0')) {
            length = command_length(line);
            dir = take_command(reading, dir, str_slice(arena, line, length));
        }
    }
}

static void take_text(struct reading *reading, const char *text)
{
    struct buf line = {.arena = reading->arena};
    const char *after_mark = text ? str_after(text, "\xef\xbb\xbf") : NULL;
    for (const char *at = after_mark ? after_mark : text; at && *at;) {
        size_t length = strcspn(at, "\r\n\033");
        bool is_colour = at[length] == '\033';
        bool goes_on = !is_colour && length && at[length - 1] == '\\';
        buf_add_bytes(&line, at, length - goes_on);
        at += length;
        at += is_colour ? 1 + strspn(at + 1, "[0123456789;")
                        : (size_t)(str_after(at, "\r\n") != NULL);
        at += *at != '\0';
        if (*at && (is_colour || goes_on))
            continue;
        take_line(reading, buf_finish(&line));
        line.length = 0;
    }
}

struct build_log build_log_parse(struct arena *arena, const char *dir, const char *text)
{
    struct reading reading = {arena, .follows_scripts = true};
    list_add(arena, &reading.dirs, dir);
    take_text(&reading, text);
    return reading.log;
}

struct build_log build_log_read(struct arena *arena, const char *path)
{
    const char *absolute = path_absolute(arena, path);
    return build_log_parse(arena, absolute ? dir_of_script(arena, absolute) : NULL,
                           file_read(arena, path, MAX_LOG_SIZE).bytes);
}
