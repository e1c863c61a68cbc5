#include "doctor/doctor.h"

#include "log/words.h"

struct doctor *doctor_new(struct arena *arena, const struct environment *environment)
{
    struct doctor *doctor = ARENA_NEW(arena, struct doctor);
    doctor->arena = arena;
    doctor->environment = environment;
    doctor->launcher = launcher_new(arena, environment);
    doctor->machine = &doctor->launcher->machine;
    return doctor;
}

struct finding *doctor_add_finding(struct doctor *doctor, enum finding_kind kind,
                                   enum severity severity, const char *format, ...)
{
    struct arena *arena = doctor->arena;
    struct finding *finding = ARENA_NEW(arena, struct finding);
    va_list arguments;
    va_start(arguments, format);
    *finding =
        (struct finding){arena, kind, severity, .message = str_vprintf(arena, format, arguments)};
    va_end(arguments);
    const char *key = str_printf(arena, "%s %s", finding_id(finding), finding->message);
    struct finding *earlier = table_get(&doctor->reported, key);
    if (!earlier) {
        table_put(arena, &doctor->reported, key, finding);
        list_add(arena, &doctor->findings, finding);
    } else if (severity < earlier->severity) {
        earlier->severity = severity;
    }
    return finding;
}

void doctor_cannot_read(struct doctor *doctor, const char *path, const char *cause)
{
    list_add(doctor->arena, &doctor->unreadable, str_printf(doctor->arena, "%s: %s", path, cause));
}

size_t doctor_count(const struct doctor *doctor, enum severity severity)
{
    size_t count = 0;
    LIST_EACH (const struct finding, finding, doctor->findings)
        count += finding->severity == severity;
    return count;
}

struct resolver *doctor_any_program(struct doctor *doctor)
{
    return &launch_new(doctor->launcher, NULL, NULL)->resolver;
}

const char *doctor_reason(const struct doctor *doctor, const struct reason *reason)
{
    struct buf text = {.arena = doctor->arena};
    words_reason(&text, reason);
    return buf_finish(&text);
}

const char *doctor_via(const struct doctor *doctor, const struct loader_choice *found)
{
    struct buf text = {.arena = doctor->arena};
    words_via(&text, found);
    return found->via ? buf_finish(&text) : NULL;
}
