#include "doctor/evidence/linkline.h"

#include "base/file.h"

#define BLANKS " \t\r\n"
#define OPTIONS_WITH_VALUE                                                                         \
    "-o -I -D -U -x -T -z -u -e -m -rpath -rpath-link -soname -isystem -include "                  \
    "-MF -MT -Xcompiler -Xptxas -gencode -arch -ccbin -plugin -dynamic-linker"

struct parser {
    struct arena *arena;
    struct link_line link;
    size_t bytes_read;
    bool is_static;
    const char *pending; /* the option that takes the next word */
};

static const char *scan_word(struct parser *parser, const char **text)
{
    struct buf word = {.arena = parser->arena};
    const char *at = *text;
    char quote = '\0';
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        bool escape =
            *at == '\\' && at[1] && quote != '\'' && (!quote || strchr("\"\\$`\n", at[1]));
        if (escape && *++at == '\n')
            continue;
        if (!escape && (quote ? *at == quote : *at == '"' || *at == '\''))
            quote = (char)(quote ? '\0' : *at);
        else
            buf_add_bytes(&word, at, 1);
    }
    if (quote)
        parser->link.error = "a quotation mark is not closed";
    *text = at;
    return buf_finish(&word);
}

static void split(struct parser *parser, const char *text, int depth)
{
    while (!parser->link.error && *(text += strspn(text, BLANKS))) {
        const char *word = scan_word(parser, &text);
        if (*word != '@') {
            if (*word)
                list_add(parser->arena, &parser->link.words, word);
            continue;
        }
        struct file_data data = file_read(parser->arena, word + 1, LINK_LINE_MAX_SIZE);
        parser->bytes_read += data.size + 4096;
        if (!data.bytes)
            parser->link.error =
                str_printf(parser->arena, "%s: %s", word + 1, file_error_text(data.error));
        else if (depth == LINK_LINE_MAX_NESTING || parser->bytes_read > LINK_LINE_MAX_SIZE)
            parser->link.error = "response files are over the limit of 16 levels or 16 MiB";
        else
            split(parser, data.bytes, depth + 1);
    }
}

static void add_input(struct parser *parser, const char *library, const char *file, size_t word)
{
    struct link_input *input = ARENA_NEW(parser->arena, struct link_input);
    *input = (struct link_input){library, file, parser->is_static, word};
    list_add(parser->arena, &parser->link.inputs, input);
}

static void take_argument(struct parser *parser, const char *argument, size_t word)
{
    const char *rest;
    if (parser->pending) {
        bool joins = str_glob_any("-L -l", parser->pending);
        argument = joins ? str_printf(parser->arena, "%s%s", parser->pending, argument) : "-";
        parser->pending = NULL;
    }
    if (str_glob_any("-L -l " OPTIONS_WITH_VALUE, argument))
        parser->pending = argument;
    else if ((rest = str_after(argument, "-L")) || (rest = str_after(argument, "--library-path=")))
        list_add(parser->arena, &parser->link.dirs, rest);
    else if ((rest = str_after(argument, "-l")) || (rest = str_after(argument, "--library=")))
        add_input(parser, rest, NULL, word);
    else if (str_glob_any("-static -Bstatic -Bdynamic", argument))
        parser->is_static = !str_equal(argument, "-Bdynamic");
    else if (str_glob_any("[!-]*.o [!-]*.a [!-]*.so [!-]*.so.[0-9]*", argument))
        add_input(parser, NULL, argument, word);
}

struct link_line link_line_parse(struct arena *arena, const char *line)
{
    struct parser parser = {.arena = arena};
    split(&parser, line, 0);
    for (size_t i = 0; i < parser.link.words.count; i++) {
        const char *word = parser.link.words.items[i];
        const char *passed = str_after(word, "-Wl,");
        struct list arguments = str_split(arena, passed ? passed : word, passed ? "," : "");
        LIST_EACH (const char, argument, arguments)
            if (!str_equal(argument, "-Xlinker"))
                take_argument(&parser, argument, i);
    }
    return parser.link;
}

const char *link_line_find(struct arena *arena, struct list dirs, const char *library,
                           bool is_static)
{
    const char *names[] = {*library == ':' ? library + 1 : str_printf(arena, "lib%s.so", library),
                           *library == ':' ? library + 1 : str_printf(arena, "lib%s.a", library)};
    LIST_EACH (const char, dir, dirs)
        for (size_t i = is_static; i < COUNT_OF(names); i++)
            if (path_exists(path_join(arena, dir, names[i])))
                return path_join(arena, dir, names[i]);
    return NULL;
}
