/* For each line "VERSION REQUIREMENT", prints its name, whether the version meets it, and the
 * extras with which it applies. The arguments are those of struct platform. */
#include "formats/requirement.h"

#include <stdio.h>

static struct arena arena;

static void answer(void *context)
{
    static char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        const char *version = str_slice(&arena, line, strcspn(line, " "));
        LIST_EACH_OF (const struct requirement, requirement,
                      requirement_parse(&arena, line + strlen(version), context))
            printf("%s:%d:%s ", requirement->name,
                   specifier_holds(&arena, requirement->constraint, version),
                   requirement->extra ? requirement->extra : "");
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    return argc != 5 ||
           !arena_guard(&arena, answer, &(struct platform){argv[1], argv[2], argv[3], argv[4]});
}
