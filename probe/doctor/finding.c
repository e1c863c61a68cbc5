#include "doctor/finding.h"

const char *finding_id(const struct finding *finding)
{
    return finding_entries[finding->kind].id;
}

void finding_raise(struct finding *finding, enum severity severity)
{
    finding->severity = severity < finding->severity ? severity : finding->severity;
}

void finding_affects(struct finding *finding, struct list labels)
{
    bool is_note = finding->severity == SEVERITY_NOTE;
    for (; finding; finding = finding->leader)
        list_extend(finding->arena, is_note ? &finding->noted : &finding->harmed, labels);
}

const char *finding_severity(const struct finding *finding)
{
    static const char *const words[] = {"error", "warning", "note"};
    return words[finding->severity];
}

void finding_add_evidence(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list_add(finding->arena, &finding->evidence, str_vprintf(finding->arena, format, arguments));
    va_end(arguments);
}
