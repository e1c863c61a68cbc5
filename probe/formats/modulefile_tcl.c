/* Tcl modulefiles: commands, `set`, and the substitution of variables and of a few functions. */
#include "formats/modulefile.h"

#include "base/buf.h"
#include "base/str.h"

enum {
    MAX_NESTING = 32,
    MAX_VALUE = 65536
};

struct tcl {
    struct modulefile *file;
    const char *at;
    int nesting;
};

static struct list take_words(struct tcl *tcl, const char *ends);

static struct list words_from(struct list words, size_t first)
{
    return first < words.count
               ? (struct list){.items = words.items + first, .count = words.count - first}
               : (struct list){0};
}

static const char *take_call(struct tcl *tcl)
{
    tcl->at++;
    tcl->nesting++;
    struct list words = tcl->nesting < MAX_NESTING ? take_words(tcl, "]") : (struct list){0};
    tcl->nesting--;
    tcl->at += *tcl->at == ']';
    if (words.count < 2 || list_has(words, NULL))
        return NULL;
    const char *part = words.items[1];
    if (str_equal(words.items[0], "module-info"))
        return str_equal(part, "name") ? tcl->file->name : NULL;
    if (str_equal(words.items[0], "file"))
        return modulefile_function(tcl->file, str_equal(part, "join") ? "pathJoin" : part,
                                   words_from(words, 2));
    return modulefile_function(tcl->file, words.items[0], words_from(words, 1));
}

static const char *take_variable(struct tcl *tcl)
{
    struct arena *arena = tcl->file->arena;
    bool is_braced = *++tcl->at == '{';
    const char *start = tcl->at += is_braced + strspn(tcl->at + is_braced, ":");
    while (is_braced ? *tcl->at && *tcl->at != '}' : str_is_word(*tcl->at))
        tcl->at++;
    if (!is_braced && *tcl->at == '(')
        tcl->at += strcspn(tcl->at, ")") + (strchr(tcl->at, ')') != NULL);
    const char *name = str_slice(arena, start, (size_t)(tcl->at - start));
    tcl->at += is_braced && *tcl->at;
    if (str_glob("env(*)", name))
        return modulefile_function(tcl->file, "getenv",
                                   list_of(arena, str_slice(arena, name + strlen("env("),
                                                            strlen(name) - strlen("env()"))));
    return str_equal(name, "ModulesCurrentModulefile") ? tcl->file->path
                                                       : table_get(&tcl->file->variables, name);
}

static const char *take_braces(struct tcl *tcl)
{
    const char *start = ++tcl->at;
    for (size_t depth = 1; *tcl->at; tcl->at++) {
        depth = depth + (*tcl->at == '{') - (*tcl->at == '}');
        if (!depth)
            return str_slice(tcl->file->arena, start, (size_t)(tcl->at++ - start));
        tcl->at += *tcl->at == '\\' && tcl->at[1];
    }
    return NULL;
}

static const char *take_word(struct tcl *tcl, const char *ends)
{
    struct buf word = {.arena = tcl->file->arena};
    bool is_quoted = *tcl->at == '"';
    bool is_known = true;
    if (*tcl->at == '{')
        return take_braces(tcl);
    for (tcl->at += is_quoted;
         *tcl->at &&
         (is_quoted ? *tcl->at != '"' : !strchr(ends, *tcl->at) && !strchr(" \t\r\n", *tcl->at));) {
        if (*tcl->at != '$' && *tcl->at != '[') {
            tcl->at += *tcl->at == '\\' && tcl->at[1];
            buf_add_bytes(&word, tcl->at++, 1);
            continue;
        }
        const char *part = *tcl->at == '$' ? take_variable(tcl) : take_call(tcl);
        is_known &= part && word.length < MAX_VALUE;
        buf_add(&word, is_known ? part : "");
    }
    tcl->at += is_quoted && *tcl->at;
    return is_known ? buf_finish(&word) : NULL;
}

static struct list take_words(struct tcl *tcl, const char *ends)
{
    struct list words = {0};
    while (*tcl->at && !strchr(ends, *tcl->at)) {
        if (strchr(" \t\r\n", *tcl->at) || str_after(tcl->at, "\\\n"))
            tcl->at += *tcl->at == '\\' ? 2 : 1;
        else
            list_add(tcl->file->arena, &words, take_word(tcl, ends));
    }
    return words;
}

static void read_script(struct modulefile *file, const char *text, int nesting);

static void take_command(struct modulefile *file, struct list words, int nesting)
{
    words = words_from(words, words.count > 1 && str_equal(words.items[0], "module"));
    /* A condition is read as a script too, and starts with no command. */
    const char *command = words.items[0] ? words.items[0] : nesting ? "" : "eval";
    struct list arguments = words_from(words, 1);
    const char *first = arguments.count ? arguments.items[0] : NULL;
    if (str_glob_any("set append lappend foreach", command) && first)
        table_put(file->arena, &file->variables, first,
                  *command == 's' && !nesting && arguments.count > 1 ? arguments.items[1] : NULL);
    /* That may be for an unset variable, which ends the load. */
    file->is_opaque |= str_equal(command, "set") && !nesting && list_has(arguments, NULL);
    /* What is printed there, the shell runs. */
    file->is_opaque |= str_equal(command, "puts") && str_equal(first, "stdout") &&
                       arguments.count > 1 && arguments.items[1] &&
                       strstr(arguments.items[1], "PATH");
    /* Within a `switch`, any word may be followed by a body. */
    bool has_bodies = (str_glob_any("if switch for foreach while catch proc", command) &&
                       !str_equal(first, "ModulesHelp")) ||
                      (nesting && arguments.count % 2 && first && strchr(first, ' ') &&
                       !str_glob_any("puts module-whatis", command));
    LIST_EACH (const char, body, arguments)
        if (has_bodies && body && nesting < MAX_NESTING)
            read_script(file, body, nesting + 1);
    modulefile_command(file, command, arguments, !nesting);
}

static void read_script(struct modulefile *file, const char *text, int nesting)
{
    for (struct tcl tcl = {file, .at = text}; *(tcl.at += strspn(tcl.at, " \t\r\n;"));) {
        struct list words = *tcl.at == '#' ? (struct list){0} : take_words(&tcl, "\n;");
        if (words.count)
            take_command(file, words, nesting);
        else
            tcl.at += strcspn(tcl.at, "\n");
    }
}

void modulefile_read_tcl(struct modulefile *file, const char *text)
{
    read_script(file, text, 0);
}
