/* Lmod's modulefiles: assignments, calls, and strings that are joined with "..". */
#include "formats/modulefile.h"

#include "base/buf.h"
#include "base/str.h"

enum {
    MAX_NESTING = 32,
    MAX_VALUE = 65536
};

struct lua {
    struct modulefile *file;
    const char *at;
    int blocks, nesting;
};

/* The contents of a [[string]] or a [=[string]=]; NULL if none starts here. */
static const char *take_long_string(struct lua *lua)
{
    struct arena *arena = lua->file->arena;
    int level = *lua->at == '[' ? (int)strspn(lua->at + 1, "=") : 0;
    if (*lua->at != '[' || lua->at[level + 1] != '[')
        return NULL;
    const char *start = lua->at + level + 2;
    const char *end = strstr(start, str_printf(arena, "]%.*s]", level, lua->at + 1));
    lua->at = end ? end + level + 2 : start + strlen(start);
    return str_slice(arena, start, (size_t)((end ? end : lua->at) - start));
}

static void skip_blanks(struct lua *lua)
{
    while (str_after(lua->at += strspn(lua->at, " \t\r\n"), "--")) {
        lua->at += strlen("--");
        if (!take_long_string(lua))
            lua->at += strcspn(lua->at, "\n");
    }
}

static bool take(struct lua *lua, const char *text)
{
    skip_blanks(lua);
    const char *rest = str_after(lua->at, text);
    if (!rest || (str_is_word(*text) && str_is_word(*rest)))
        return false;
    lua->at = rest;
    return true;
}

static const char *take_string(struct lua *lua)
{
    struct buf text = {.arena = lua->file->arena};
    skip_blanks(lua);
    char quote = *lua->at;
    if (quote != '"' && quote != '\'')
        return take_long_string(lua);
    for (lua->at++; *lua->at && *lua->at != quote; lua->at++) {
        lua->at += *lua->at == '\\' && lua->at[1];
        buf_add_bytes(&text, lua->at, 1);
    }
    lua->at += *lua->at == quote;
    return buf_finish(&text);
}

/* A name, which may have dots in it, or a number; "" if there is none. */
static const char *take_name(struct lua *lua)
{
    skip_blanks(lua);
    const char *start = lua->at;
    while (str_is_word(*lua->at) || (*lua->at == '.' && lua->at > start && str_is_word(lua->at[1])))
        lua->at++;
    return str_slice(lua->file->arena, start, (size_t)(lua->at - start));
}

static const char *take_expression(struct lua *lua);

/* Returns false if no call's arguments start here. */
static bool take_arguments(struct lua *lua, struct list *arguments)
{
    const char *only = take_string(lua);
    *arguments = list_of(lua->file->arena, only);
    if (only || (!take(lua, "(") && !take(lua, "{")))
        return only;
    if (take(lua, ")"))
        return true;
    do
        list_add(lua->file->arena, arguments, take_expression(lua));
    while (take(lua, ","));
    if (!take(lua, ")"))
        take(lua, "}");
    return true;
}

static const char *take_term(struct lua *lua)
{
    struct list arguments = {0};
    const char *string = take_string(lua);
    if (string || (strchr("({", *lua->at) && take_arguments(lua, &arguments)))
        return string ? string : arguments.count == 1 ? arguments.items[0] : NULL;
    const char *name = take_name(lua);
    lua->blocks += str_equal(name, "function");
    if (*name && take_arguments(lua, &arguments))
        return modulefile_function(lua->file, name, arguments);
    return str_is_digit(*name) ? name : table_get(&lua->file->variables, name);
}

static const char *take_expression(struct lua *lua)
{
    if (lua->nesting == MAX_NESTING)
        return NULL;
    lua->nesting++;
    const char *value = take_term(lua);
    while (take(lua, "..")) {
        const char *more = take_term(lua);
        value = value && more && strlen(value) < MAX_VALUE
                    ? str_printf(lua->file->arena, "%s%s", value, more)
                    : NULL;
    }
    /* Any operator but `or` makes another value of it. */
    if (take(lua, "or"))
        take_expression(lua);
    else if ((*lua->at && strchr(":[+-*/%^<>=~", *lua->at)) || take(lua, "and"))
        value = NULL;
    lua->nesting--;
    return value;
}

static void take_statement(struct lua *lua)
{
    struct modulefile *file = lua->file;
    struct list arguments = {0};
    const char *name = take_string(lua) ? "local" : take_name(lua);
    lua->blocks += str_glob_any("if do function repeat", name);
    lua->blocks -= lua->blocks && str_glob_any("end until", name);
    if (!*name) {
        lua->at += *lua->at != '\0';
    } else if (!take(lua, "==") && take(lua, "=")) {
        const char *value = take_expression(lua);
        table_put(file->arena, &file->variables, name, lua->blocks ? NULL : value);
    } else if (!str_glob_any("local if then else elseif do end not and or while", name)) {
        take_arguments(lua, &arguments);
        modulefile_command(file, name, arguments, !lua->blocks);
    }
}

void modulefile_read_lua(struct modulefile *file, const char *text)
{
    for (struct lua lua = {file, .at = text}; *lua.at;)
        take_statement(&lua);
}
