/* A lookup that goes wrong, as a finding. */
#include "doctor/remedies.h"
#include "log/words.h"
#include "policy/fault.h"

enum {
    CANDIDATES_SHOWN = 8,
    SYMBOLS_SHOWN = 20
};

struct sighting sighting_new(struct doctor *doctor, struct resolver *resolver,
                             const struct plan *plan, const struct lookup *lookup)
{
    const struct decision *decision = &lookup->decision;
    return (struct sighting){.doctor = doctor,
                             .resolver = resolver,
                             .lookup = lookup,
                             .outcome = plan_outcome(plan, lookup),
                             .fault =
                                 decision->rule && !decision->fault
                                     ? fault_of_choice(resolver, &lookup->request, &lookup->found)
                                     : decision->fault,
                             .repairer = REPAIRER_PRELOAD};
}

/* True if a right copy is at hand, whether or not the load as a whole can succeed. */
static bool has_right_copy(const struct sighting *sighting)
{
    return sighting->lookup->decision.answer.action == ACTION_REDIRECT;
}

static enum finding_kind kind_of(const struct sighting *sighting)
{
    const struct libname *name = &sighting->lookup->request.wanted;
    bool driver = catalogue_is(name, ROW_DRIVER);
    switch (sighting->fault->code) {
    case REASON_NOT_FOUND:
        return catalogue_opener_parts(name) ? FINDING_BUILTINS_MISSING : FINDING_LIBRARY_MISSING;
    case REASON_OPENER_RELEASE:
        return FINDING_BUILTINS_MISMATCH;
    case REASON_STUB:
        return driver ? FINDING_STUB_DRIVER : FINDING_STUB_LIBRARY;
    case REASON_DRIVER_TOO_OLD:
        return FINDING_DRIVER_TOO_OLD;
    case REASON_NOT_COMPATIBLE:
    case REASON_NOT_WSLS:
    case REASON_KERNEL_MODULE:
        return FINDING_DRIVER_MISMATCH;
    case REASON_FAMILY_RELEASE:
    case REASON_FAMILY_BUILD:
        return driver ? FINDING_DRIVER_MISMATCH : FINDING_MIXED_RELEASE;
    case REASON_SYMBOLS:
        if (driver)
            return FINDING_DRIVER_SYMBOL_MISSING;
        return has_right_copy(sighting) || sighting->lookup->found.loaded ? FINDING_SHADOWED
                                                                          : FINDING_MIXED_RELEASE;
    case REASON_LINKER_SCRIPT:
        return FINDING_LINKER_SCRIPT;
    default:
        return FINDING_LIBRARY_UNLOADABLE;
    }
}

/* A file in a directory may have a host that first loads what it needs by path, as PyTorch does,
 * or no host at all. So there, a missing library is a warning. It is an error if only an
 * incompatible release is installed, or if it is a private part and there is no copy. */
static enum severity severity_of(const struct sighting *sighting)
{
    const struct request *request = &sighting->lookup->request;
    const struct answer *answer = &sighting->lookup->decision.answer;
    bool curable = has_right_copy(sighting);
    bool grave = sighting->need == NEED_REQUIRED || curable || answer->basis == BASIS_TIE;
    if (sighting->fault->code != REASON_NOT_FOUND)
        grave = sighting->need != NEED_OPTIONAL || sighting->fault->code != REASON_STUB ||
                !catalogue_is(&request->wanted, ROW_DRIVER);
    else if (sighting->need == NEED_OPTIONAL)
        return curable ? SEVERITY_WARNING : SEVERITY_NOTE;
    else if (sighting->source == SOURCE_DIRECTORY)
        grave = !curable && (catalogue_opener_parts(&request->wanted) ||
                             (request->needed && answer->rejected.count));
    return grave ? sighting->gravest : SEVERITY_WARNING;
}

static void add_evidence(const struct sighting *sighting, struct finding *finding)
{
    const struct decision *decision = &sighting->lookup->decision;
    const struct object *requester = sighting->lookup->request.requester;
    struct list symbols = sighting->fault->symbols;
    struct buf text = {.arena = finding->arena};
    if (decision->fault || decision->answer.basis)
        words_decision(&text, decision, &sighting->outcome);
    else
        words_fault(&text, decision, sighting->fault);
    finding_add_evidence(finding, "%s", buf_finish(&text));
    if (sighting->fault->code == REASON_NOT_FOUND && *requester->path && !requester->links.rpath) {
        const char *runpath = requester->links.runpath;
        finding_add_evidence(finding, "%s has %s%s, and no other file's RUNPATH applies to it",
                             path_base(requester->path), runpath ? "the RUNPATH " : "no run path",
                             runpath ? runpath : "");
    }
    for (size_t i = 0; i < symbols.count && i < SYMBOLS_SHOWN; i++) {
        text.length = 0;
        if (words_debut(&text, "", symbols.items[i]))
            finding_add_evidence(finding, "%s", buf_finish(&text));
    }
    for (size_t i = 0; i < decision->answer.rejected.count && i < CANDIDATES_SHOWN; i++) {
        const struct rejection *rejection = decision->answer.rejected.items[i];
        if (!str_equal(rejection->path, decision->found.file.path))
            finding_add_evidence(finding, "not %s: %s", rejection->path,
                                 doctor_reason(sighting->doctor, rejection->reason));
    }
}

/* A machine that only builds has no driver, and is none the worse for it. */
static bool is_machine_without_driver(const struct sighting *sighting)
{
    const struct lookup *lookup = sighting->lookup;
    return sighting->fault->code == REASON_NOT_FOUND &&
           catalogue_is(&lookup->request.wanted, ROW_KERNEL) && !has_right_copy(sighting) &&
           !lookup->decision.answer.rejected.count &&
           !(lookup->request.needed && sighting->source == SOURCE_NAMED);
}

static bool is_repaired(const struct sighting *sighting)
{
    const struct answer *answer = &sighting->lookup->decision.answer;
    return has_right_copy(sighting) ? sighting->outcome.result == RESULT_AS_DECIDED
                                    : answer->action == ACTION_BLOCK && answer->basis != BASIS_RULE;
}

static bool is_worth_telling(const struct sighting *sighting)
{
    const struct decision *decision = &sighting->lookup->decision;
    bool named = sighting->source == SOURCE_NAMED;
    if (!decision->cuda)
        return named && sighting->need == NEED_REQUIRED;
    return sighting->fault->code != REASON_NOT_FOUND || is_repaired(sighting) ||
           sighting->need == NEED_REQUIRED || decision->answer.rejected.count ||
           (sighting->need == NEED_GUESSED && named);
}

static void report(const struct sighting *sighting)
{
    struct doctor *doctor = sighting->doctor;
    const struct decision *decision = &sighting->lookup->decision;
    const char *found = decision->found.file.path;
    const char *why = doctor_reason(doctor, sighting->fault);
    struct finding *finding = doctor_add_finding(
        doctor, kind_of(sighting), severity_of(sighting), "%s%s %s %s, and %s",
        *decision->caller ? decision->caller : "a program",
        sighting->script ? str_printf(doctor->arena, " (started for %s)", sighting->script) : "",
        decision->needed                  ? "needs"
        : sighting->need == NEED_REQUIRED ? "opens"
                                          : "may open",
        decision->name, found ? str_printf(doctor->arena, "gets %s: %s", found, why) : why);
    finding->library = decision->name;
    if (is_repaired(sighting) && sighting->repairer) {
        finding->repairer = sighting->repairer;
        finding->repair = decision->answer.file.path;
    }
    add_evidence(sighting, finding);
    remedy_lookup(sighting, finding);
}

void check_lookup(const struct sighting *sighting)
{
    /* With no newer driver at hand, check_driver has more to say. */
    if (!sighting->fault ||
        (sighting->fault->code == REASON_DRIVER_TOO_OLD && !has_right_copy(sighting)))
        return;
    if (!is_machine_without_driver(sighting)) {
        if (is_worth_telling(sighting))
            report(sighting);
    } else if (sighting->need != NEED_OPTIONAL) {
        remedy_lookup(
            sighting,
            doctor_add_finding(sighting->doctor, FINDING_DRIVER_MISSING, SEVERITY_WARNING,
                               "no NVIDIA driver is visible, so nothing can run on a GPU here"));
    }
}
