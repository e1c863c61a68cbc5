#include "common/json.h"

json_t *json_text(struct arena *arena, const char *text)
{
    struct buf valid = {.arena = arena};
    if (!text)
        return json_null();
    buf_add_utf8(&valid, text);
    return json_string(buf_finish(&valid));
}

json_t *json_texts(struct arena *arena, struct list texts)
{
    json_t *array = json_array();
    LIST_EACH (const char, text, texts)
        json_array_append_new(array, json_text(arena, text));
    return array;
}

void json_print(struct arena *arena, FILE *stream, json_t *value)
{
    if (!value)
        arena_exhausted(arena);
    json_dumpf(value, stream, JSON_COMPACT | JSON_PRESERVE_ORDER | JSON_ENSURE_ASCII);
    putc('\n', stream);
    json_decref(value);
}
