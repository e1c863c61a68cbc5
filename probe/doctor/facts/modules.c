#include "doctor/facts/modules.h"

#include "launch/capture.h"

#define SCRIPT                                                                                     \
    "code=$(\"$0\" sh \"$@\" 2>/dev/null) && eval \"$code\" >/dev/null 2>&1 && command -p env -0 " \
    "| command -p tr '\\0' '\\037'"

enum {
    MODULE_SECONDS = 20
};

char *const *modules_run(struct arena *arena, char *const *entries, struct list words)
{
    const char *lmod = environment_get(entries, "LMOD_CMD");
    const char *command = lmod ? lmod : environment_get(entries, "MODULES_CMD");
    const char *start[] = {"/bin/sh", "-c", SCRIPT, command};
    struct list line = {0};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        list_add(arena, &line, start[i]);
    list_extend(arena, &line, words);
    list_add(arena, &line, NULL);
    struct list after = str_split(
        arena,
        command ? capture(arena, (char *const *)line.items, entries, false, MODULE_SECONDS) : NULL,
        "\037");
    if (!after.count)
        return NULL;
    after.items[after.count - 1] = NULL;
    return (char *const *)after.items;
}
