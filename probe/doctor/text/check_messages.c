/* What the messages in a user's text say. Where the files have shown the fault, they have the fix.
 */
#include "doctor/text/text.h"
#include "formats/secrets.h"
#include "knowledge/messages.h"
#include "knowledge/wheels.h"

static bool is_about(const struct finding *finding, const struct message_sense *sense)
{
    if (!sense->library || !finding->library)
        return finding->kind == sense->kind ||
               (sense->kind == FINDING_PACKAGE_MISMATCH && finding->kind == FINDING_WHEEL_CONFLICT);
    return str_equal(path_base(finding->library), sense->library) ||
           (catalogue_knows(sense->library) &&
            str_equal(catalogue_name(finding->library).stem, catalogue_name(sense->library).stem));
}

/* The first `count` findings are from files. */
static struct finding *shown_by_files(const struct report *report, size_t count,
                                      const struct message *message,
                                      const struct message_sense *sense)
{
    const char *input = message->row->form == FORM_INPUT
                            ? path_base(str_slice(report->arena, message->parts[0],
                                                  strcspn(message->parts[0], ":")))
                            : "";
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = report->findings.items[i];
        bool is_shown = is_about(finding, sense);
        LIST_EACH (const struct finding, other, finding->others)
            is_shown |= is_about(other, sense);
        if (is_shown && finding->kind != FINDING_DRIVER_MISSING && strstr(finding->message, input))
            return finding;
    }
    return NULL;
}

static bool has_other(const struct report *report, const struct message *message,
                      enum message_form form, const char *part)
{
    LIST_EACH (const struct message, other, report->facts->text->messages)
        if (other != message && other->row->form == form && str_glob_any(part, other->parts[0]))
            return true;
    return false;
}

/* One fault often has several messages. */
static bool follows_from_another(const struct report *report, const struct message *message,
                                 const struct message_sense *sense)
{
    struct libname name = catalogue_name(sense->library ? sense->library : "");
    if (message->row->form == FORM_SYMPTOM)
        return report_count(report, SEVERITY_ERROR);
    if (message->row->form != FORM_REFERENCE)
        return false;
    /* With no libcuda at all, its oldest functions are undefined too. */
    return has_other(report, message, FORM_DEPENDENCY,
                     str_printf(report->arena, "%s.so*", name.stem)) ||
           (sense->kind == FINDING_DRIVER_SYMBOL_MISSING &&
            has_other(report, message, FORM_REFERENCE,
                      "cuInit cuDeviceGet cuGetErrorString cuLaunchKernel"));
}

static void add_source(struct report *report, struct finding *finding,
                       const struct message_sense *sense)
{
    struct libname name = catalogue_name(sense->library ? sense->library : "");
    struct wheel_offer offer = name.version.count && sense->kind == FINDING_LIBRARY_MISSING
                                   ? wheels_offer(report->arena, &name, 0)
                                   : (struct wheel_offer){0};
    int cuda = catalogue_only_major(catalogue_majors(&name));
    if (cuda)
        finding_add_evidence(finding, "that library belongs to CUDA %d", cuda);
    if (offer.name)
        fix_advise(finding, "For Python with CUDA %d, the wheel '%s%s' has %s.", offer.cuda,
                   offer.name, offer.constraint, sense->library);
}

static void check_message(struct report *report, size_t from_files, const struct message *message)
{
    struct arena *arena = report->arena;
    struct message_sense sense = messages_sense(arena, message);
    struct libname name = catalogue_name(sense.library ? sense.library : "");
    const char *seen = str_printf(
        arena, "%sline %zu%s: %s",
        report->facts->text->count > 1 ? str_printf(arena, "%s, ", message->source) : "",
        message->line,
        message->count > 1 ? str_printf(arena, ", and %zu more", message->count - 1) : "",
        secrets_hide(arena, message->quoted));
    struct finding *finding = shown_by_files(report, from_files, message, &sense);
    /* TensorFlow tells of each add-on that it does without. */
    bool is_doubtful =
        sense.is_doubtful || message->is_mild ||
        (message->row->form == FORM_DEPENDENCY && !report->facts->text->tells_of_failure) ||
        (catalogue_is(&name, ROW_ADD_ON) && !str_after(name.stem, "libnccl") &&
         (message->row->form == FORM_TRIED_LIBRARY ||
          has_other(report, message, FORM_TRIED_LIBRARY, sense.library)));
    enum severity severity = is_doubtful ? SEVERITY_WARNING : SEVERITY_ERROR;
    if (finding) {
        finding_raise(finding, severity);
        list_add_unique(arena, &finding->evidence, seen);
        return;
    }
    if (follows_from_another(report, message, &sense))
        return;
    finding = report_add(report, sense.kind, severity, "%s", sense.meaning);
    finding->library = sense.library;
    finding_add_evidence(finding, "%s", seen);
    const char *symbol = table_get(&report->facts->text->symbols, message->parts[1]);
    if (sense.kind == FINDING_SYMBOL_MISSING && symbol && !str_equal(symbol, message->parts[1]))
        finding_add_evidence(finding, "that is %s", symbol);
    fix_advise(finding, "%s", sense.advice);
    add_source(report, finding, &sense);
    if (sense.kind == FINDING_DRIVER_SYMBOL_MISSING)
        report_blame(report, finding, (struct culprit){.kind = CULPRIT_OLD_LIBCUDA});
}

void check_messages(struct report *report)
{
    size_t from_files = report->findings.count;
    for (int symptoms = 0; symptoms < 2; symptoms++)
        LIST_EACH (const struct message, message, report->facts->text->messages)
            if ((message->row->form == FORM_SYMPTOM) == symptoms)
                check_message(report, from_files, message);
    if (report->findings.count == from_files)
        return;
    struct finding *last = report->findings.items[from_files];
    for (size_t i = from_files; i < report->findings.count; i++)
        last = ((struct finding *)report->findings.items[i])->severity >= last->severity
                   ? report->findings.items[i]
                   : last;
    bool is_of_a_link = false;
    LIST_EACH (const struct message, message, report->facts->text->messages)
        is_of_a_link |= messages_is_linkers(message->row);
    fix_advise(last, "To settle it, run this where it failed: %s",
               is_of_a_link ? "make VERBOSE=1 2>&1 | cudaresolve doctor -"
                            : "cudaresolve why COMMAND");
}
