#include "common/notices.h"

struct list notices_of(struct arena *arena, const struct environment *environment)
{
    struct list notices = settings_notices(arena, &environment->variables);
    list_extend(arena, &notices, environment->rules.errors);
    return notices;
}
