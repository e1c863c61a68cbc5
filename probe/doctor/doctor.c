#include "doctor/doctor.h"

#include <unistd.h>

/* Sets `text` to the formatted arguments of the function that it is used in. */
#define FORMAT_ARGUMENTS(text, doctor, format)                                                     \
    do {                                                                                           \
        struct buf buf = {.arena = (doctor)->arena};                                               \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        buf_vprintf(&buf, format, arguments);                                                      \
        va_end(arguments);                                                                         \
        (text) = buf_finish(&buf);                                                                 \
    } while (0)

struct doctor *doctor_new(struct arena *arena, const char *library)
{
    struct doctor *doctor = ARENA_NEW(arena, struct doctor);
    struct rules *rules = ARENA_NEW(arena, struct rules);
    *rules = rules_load(arena, environ, library);
    doctor->arena = arena;
    doctor->library = library;
    doctor->machine = machine_here(arena, NULL);
    doctor->resolver =
        (struct resolver){.arena = arena, .rules = rules, .memo = ARENA_NEW(arena, struct memo)};
    doctor_imagine(doctor, NULL);
    return doctor;
}

struct process *doctor_imagine(struct doctor *doctor, const char *program)
{
    return doctor->resolver.process = process_imagine(&doctor->machine, environ, program);
}

struct finding *doctor_find(struct doctor *doctor, const char *id, enum severity severity,
                            const char *format, ...)
{
    struct finding *finding = ARENA_NEW(doctor->arena, struct finding);
    finding->id = id;
    finding->severity = severity;
    FORMAT_ARGUMENTS(finding->message, doctor, format);
    const char *key = str_printf(doctor->arena, "%s %s", id, finding->message);
    struct finding *earlier = table_get(&doctor->reported, key);
    if (!earlier) {
        table_put(doctor->arena, &doctor->reported, key, finding);
        list_add(doctor->arena, &doctor->findings, finding);
    } else if (severity < earlier->severity) {
        earlier->severity = severity;
    }
    return finding;
}

void doctor_add_evidence(struct doctor *doctor, struct finding *finding, const char *format, ...)
{
    const char *text;
    FORMAT_ARGUMENTS(text, doctor, format);
    list_add(doctor->arena, &finding->evidence, text);
}

void doctor_add_fix(struct doctor *doctor, struct finding *finding, const char *format, ...)
{
    const char *text;
    FORMAT_ARGUMENTS(text, doctor, format);
    finding->fix = finding->fix ? str_printf(doctor->arena, "%s\n%s", finding->fix, text) : text;
}

/* A newline in a path must not end the comment. */
void doctor_add_advice(struct doctor *doctor, struct finding *finding, const char *format, ...)
{
    const char *text;
    struct buf comment = {.arena = doctor->arena};
    FORMAT_ARGUMENTS(text, doctor, format);
    buf_add_printable(&comment, text);
    doctor_add_fix(doctor, finding, "# %s", buf_finish(&comment));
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
