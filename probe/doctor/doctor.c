#include "doctor/doctor.h"

#include "log/words.h"

struct doctor *doctor_new(struct arena *arena, const struct environment *environment)
{
    struct doctor *doctor = ARENA_NEW(arena, struct doctor);
    doctor->arena = arena;
    doctor->environment = environment;
    doctor->launcher = launcher_new(arena, environment);
    doctor->machine = &doctor->launcher->machine;
    doctor->machine->tidies = true;
    doctor->sites.machine = doctor->machine;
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

struct finding *doctor_set_cause(struct doctor *doctor, struct finding *finding, const char *cause)
{
    struct arena *arena = doctor->arena;
    struct list *findings = &doctor->findings;
    struct finding *first = table_get(&doctor->causes, cause);
    bool is_listed = findings->count && findings->items[findings->count - 1] == finding;
    if (!first && is_listed)
        table_put(arena, &doctor->causes, cause, finding);
    if (!first)
        return finding;
    if (finding->severity < first->severity)
        first->severity = finding->severity;
    if (!is_listed)
        return first;
    findings->count--;
    first->fate = finding->fate > first->fate ? finding->fate : first->fate;
    list_extend(arena, &first->fixes, finding->fixes);
    bool is_new = !str_equal(first->library, finding->library);
    LIST_EACH (const struct finding, other, first->others)
        is_new &= !str_equal(other->library, finding->library);
    if (is_new && finding->library)
        list_add(arena, &first->others, finding);
    return first;
}

PRINTF_LIKE(3, 0)
static void add_phrase(struct doctor *doctor, struct list *phrases, const char *format,
                       va_list arguments)
{
    const char *phrase = str_vprintf(doctor->arena, format, arguments);
    if (table_first_time(doctor->arena, &doctor->reported, phrase))
        list_add(doctor->arena, phrases, phrase);
}

void doctor_cover(struct doctor *doctor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_phrase(doctor, &doctor->covered, format, arguments);
    va_end(arguments);
}

void doctor_skip(struct doctor *doctor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_phrase(doctor, &doctor->skipped, format, arguments);
    va_end(arguments);
}

void doctor_use(struct doctor *doctor, const char *path)
{
    struct library *library = path ? doctor_library(doctor, path) : NULL;
    if (library && library->name.row && elf_is_library(library->file) &&
        !list_has(doctor->libraries, library))
        list_add(doctor->arena, &doctor->libraries, library);
}

const char *doctor_fix(const struct doctor *doctor)
{
    struct list fixes = {0};
    for (enum severity severity = 0; severity < SEVERITY_NOTE; severity++)
        LIST_EACH (const struct finding, finding, doctor->findings)
            if (finding->severity == severity)
                list_extend(doctor->arena, &fixes, finding->fixes);
    return fix_script(doctor->arena, fixes);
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
