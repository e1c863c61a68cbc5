#include "doctor/fix.h"

#include "common/tidy.h"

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
    fix_add(finding, (struct fix){FIX_ADVICE, .value = tidy_text(
                                                  finding->arena,
                                                  str_vprintf(finding->arena, format, arguments))});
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
