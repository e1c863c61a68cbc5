#include "doctor/image/image.h"
#include "formats/shell.h"

#include "doctor/steps.h"

static const char *line_for(const struct facts *facts, const struct fix *fix)
{
    struct arena *arena = facts->arena;
    if (fix->kind == FIX_SET || fix->kind == FIX_PREPEND || fix->kind == FIX_APPEND) {
        const char *old = fix->kind == FIX_SET ? NULL : facts_variable(facts, fix->subject);
        const char *value = shell_escape(
            arena, fix->kind == FIX_SET ? fix_entries(arena, fix) : fix->value, "\\\"$");
        if (old && *old)
            value = fix->kind == FIX_APPEND ? str_printf(arena, "$%s %s", fix->subject, value)
                                            : str_printf(arena, "%s:$%s", value, fix->subject);
        return str_printf(arena, "ENV %s=\"%s\"", fix->subject, value);
    }
    if (fix->kind == FIX_REDIRECT || fix->kind == FIX_MODULE)
        return NULL;
    return str_printf(arena, "RUN %s",
                      (const char *)fix_commands(arena, list_of(arena, fix)).items[0]);
}

void image_advise(const struct facts *facts, struct finding *finding)
{
    struct arena *arena = facts->arena;
    struct list fixes = fix_merged(arena, finding->fixes);
    struct list lines = {0};
    finding->fixes = (struct list){0};
    if (!facts->shipment->is_root) {
        LIST_EACH (const struct fix, fix, fixes)
            if (fix->kind != FIX_INSTALL)
                fix_add(finding, *fix);
        steps_withhold(finding, "Before it is packed, with the paths there:", false);
        return;
    }
    LIST_EACH (const struct fix, fix, fixes)
        if (fix->kind == FIX_ADVICE)
            fix_add(finding, *fix);
        else
            list_add_unique(arena, &lines, line_for(facts, fix));
    if (lines.count)
        fix_advise(finding, "Add to the Dockerfile:");
    LIST_EACH (const char, line, lines)
        fix_advise(finding, "  %s", line);
}
