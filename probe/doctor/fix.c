#include "doctor/fix.h"

#include "common/shell.h"

void fix_add(struct finding *finding, struct fix fix)
{
    struct fix *copy = ARENA_NEW(finding->arena, struct fix);
    *copy = fix;
    list_add(finding->arena, &finding->fixes, copy);
}

void fix_advise(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fix_add(finding,
            (struct fix){FIX_ADVICE, .value = str_vprintf(finding->arena, format, arguments)});
    va_end(arguments);
}

struct fix fix_command(struct arena *arena, const char *program, ...)
{
    struct fix fix = {.kind = FIX_COMMAND};
    va_list arguments;
    va_start(arguments, program);
    for (const char *word = program; word; word = va_arg(arguments, const char *))
        list_add(arena, &fix.words, word);
    va_end(arguments);
    return fix;
}

static const char *redirect_rule(struct arena *arena, const struct fix *fix)
{
    struct buf rule = {.arena = arena};
    buf_printf(&rule, "redirect %s ", fix->subject);
    for (const char *at = fix->value; at && *at; at++)
        buf_printf(&rule, "%s%c", strchr("\\\"' ;#", *at) ? "\\" : "", *at);
    return buf_finish(&rule);
}

static void write_fix(struct buf *out, const struct fix *fix)
{
    struct arena *arena = out->arena;
    const char *subject = shell_quote(arena, fix->subject ? fix->subject : "");
    const char *value = shell_quote(arena, fix->value ? fix->value : "");
    const char *entries = shell_quote(arena, str_join(arena, fix->words, ":", SIZE_MAX));
    switch (fix->kind) {
    case FIX_ADVICE:
        buf_add(out, "# ");
        buf_add_printable(out, fix->value); /* a newline in a path must not end the comment */
        break;
    case FIX_COMMAND:
        buf_add(out, shell_command(arena, fix->words));
        break;
    case FIX_SET:
        if (fix->words.count)
            buf_printf(out, "export %s=%s", subject, entries);
        else
            buf_printf(out, "unset %s", subject);
        break;
    case FIX_PREPEND:
        buf_printf(out, "export %s=%s\"${%s:+:$%s}\"", subject, value, subject, subject);
        break;
    case FIX_RUNPATH:
    case FIX_RPATH:
        if (fix->words.count)
            buf_printf(out, "patchelf %s--set-rpath %s %s",
                       fix->kind == FIX_RPATH ? "--force-rpath " : "", entries, subject);
        else
            buf_printf(out, "patchelf --remove-rpath %s", subject);
        break;
    case FIX_LINK:
        buf_printf(out, "ln -sf %s-- %s %s", fix->force ? "--backup=numbered " : "", value,
                   subject);
        break;
    case FIX_INSTALL:
        buf_printf(out, "pip install %s%s", fix->force ? "--force-reinstall " : "",
                   shell_quote(arena, str_printf(arena, "%s%s", fix->subject, fix->value)));
        break;
    case FIX_REDIRECT:
        buf_printf(out, "export CUDARESOLVE_RULES=%s",
                   shell_quote(arena, redirect_rule(arena, fix)));
        break;
    }
}

const char *fix_script(struct arena *arena, struct list fixes)
{
    struct buf out = {.arena = arena};
    LIST_EACH (const struct fix, fix, fixes) {
        if (out.length)
            buf_add(&out, fix->chained ? " && " : "\n");
        write_fix(&out, fix);
    }
    return buf_finish(&out);
}
