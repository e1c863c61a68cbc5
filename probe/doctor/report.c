#include "doctor/report.h"

struct finding *report_add(struct report *report, enum finding_kind kind, enum severity severity,
                           const char *format, ...)
{
    struct arena *arena = report->arena;
    struct finding *finding = ARENA_NEW(arena, struct finding);
    va_list arguments;
    va_start(arguments, format);
    *finding =
        (struct finding){arena, kind, severity, .message = str_vprintf(arena, format, arguments)};
    va_end(arguments);
    const char *key = str_printf(arena, "%s %s", finding_id(finding), finding->message);
    struct finding *earlier = table_get(&report->by_message, key);
    if (!earlier) {
        table_put(arena, &report->by_message, key, finding);
        list_add(arena, &report->findings, finding);
        list_add(arena, &report->all, finding);
    } else if (severity < earlier->severity) {
        earlier->severity = severity;
    }
    return finding;
}

struct finding *report_set_cause(struct report *report, struct finding *finding, const char *cause)
{
    struct arena *arena = report->arena;
    struct list *findings = &report->findings;
    struct finding *first = table_get(&report->by_cause, cause);
    bool is_listed = findings->count && findings->items[findings->count - 1] == finding;
    if (!first && is_listed)
        table_put(arena, &report->by_cause, cause, finding);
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

size_t report_count(const struct report *report, enum severity severity)
{
    size_t count = 0;
    LIST_EACH (const struct finding, finding, report->findings)
        count += finding->severity == severity;
    return count;
}

void report_finish(struct report *report)
{
    struct list fixes = {0};
    LIST_EACH (struct finding, finding, report->findings)
        if (finding->mended_by)
            finding->fixes = finding->mended_by->fixes;
    for (enum severity severity = 0; severity < SEVERITY_NOTE; severity++)
        LIST_EACH (const struct finding, finding, report->findings)
            if (finding->severity == severity && !finding->mended_by)
                list_extend(report->arena, &fixes, finding->fixes);
    report->fixes = fixes;
    report->overview = overview_make(report->facts);
}
