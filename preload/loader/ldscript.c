#include "loader/ldscript.h"

#include "base/file.h"

#define BLANKS " \t\r\n\f\v,;"

struct lexer {
    struct arena *arena;
    const char *at;
    bool unfinished;
};

/* Moves past the next `closer`, and returns where it was. */
static const char *skip_to(struct lexer *lexer, const char *from, const char *closer)
{
    const char *end = strstr(from, closer);
    lexer->unfinished |= !end;
    lexer->at = end ? end + strlen(closer) : from + strlen(from);
    return end ? end : lexer->at;
}

static const char *next_token(struct lexer *lexer)
{
    while (*lexer->at && (strchr(BLANKS "#", *lexer->at) || str_after(lexer->at, "/*"))) {
        if (*lexer->at == '#')
            lexer->at = strchr(lexer->at, '\n') ? strchr(lexer->at, '\n') : strchr(lexer->at, 0);
        else if (*lexer->at == '/')
            skip_to(lexer, lexer->at + 2, "*/");
        else
            lexer->at++;
    }
    const char *start = lexer->at;
    if (!*start)
        return NULL;
    if (*start == '"')
        return str_slice(lexer->arena, start + 1,
                         (size_t)(skip_to(lexer, start + 1, "\"") - start - 1));
    lexer->at++;
    if (*start != '(' && *start != ')')
        while (*lexer->at && !strchr(BLANKS "()\"", *lexer->at))
            lexer->at++;
    return str_slice(lexer->arena, start, (size_t)(lexer->at - start));
}

struct ldscript ldscript_parse(struct arena *arena, const char *text)
{
    struct ldscript script = {0};
    struct lexer lexer = {.arena = arena, .at = text};
    struct list *into = NULL;
    const char *previous = NULL;
    size_t depth = 0;
    for (const char *token; (token = next_token(&lexer)); previous = token) {
        if (str_equal(token, "(")) {
            if (depth++ > 0)
                continue;
            if (str_equal(previous, "GROUP") || str_equal(previous, "INPUT"))
                into = &script.inputs;
            else
                into = str_equal(previous, "SEARCH_DIR") ? &script.search_dirs : NULL;
        } else if (str_equal(token, ")")) {
            depth -= depth > 0;
        } else if (depth && into && *token && !str_equal(token, "AS_NEEDED")) {
            list_add(arena, into, token);
        }
    }
    script.unfinished = lexer.unfinished || depth > 0;
    return script;
}

struct ldscript ldscript_read(struct arena *arena, const char *path)
{
    struct file_data data = file_read(arena, path, LDSCRIPT_MAX_SIZE);
    return ldscript_parse(arena, data.bytes && strlen(data.bytes) == data.size ? data.bytes : "");
}

const char *ldscript_file_name(struct arena *arena, const char *entry)
{
    const char *library = str_after(entry, "-l");
    if (!library)
        return entry;
    return *library == ':' ? library + 1 : str_printf(arena, "lib%s.so", library);
}
