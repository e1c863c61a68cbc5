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
    return (struct sighting){
        .doctor = doctor,
        .resolver = resolver,
        .lookup = lookup,
        .outcome = plan ? plan_outcome(plan, lookup) : (struct outcome){0},
        .fault = decision->rule && !decision->fault
                     ? fault_of_choice(resolver, &lookup->request, &lookup->found)
                     : decision->fault,
        .repairer = REPAIRER_PRELOAD,
        .home = decision->cuda || decision->fault || decision->rule
                    ? home_of(&doctor->sites, decision->caller, resolver->process)
                    : NULL,
        .owner = decision->cuda || decision->fault ? site_owner(&doctor->sites, decision->caller)
                                                   : NULL};
}

const char *sighting_lost_sibling(const struct sighting *sighting)
{
    for (size_t i = 0; sighting->owner && i < sighting->owner->files.count; i++) {
        const char *path = sighting->owner->files.items[i];
        if (str_equal(path_base(path), sighting->lookup->decision.name) && !path_exists(path))
            return path;
    }
    return NULL;
}

bool sighting_reaches_wheels(const struct sighting *sighting)
{
    struct process *process = sighting->resolver->process;
    struct object *requester = sighting->lookup->request.requester;
    for (struct object *object = requester; object; object = process_above(process, object)) {
        const char *path = object == requester && object->links.runpath ? object->links.runpath
                                                                        : object->links.rpath;
        if (path && (strstr(path, "nvidia/") ||
                     (strstr(object->path, "/nvidia/") && strstr(path, "ORIGIN"))))
            return true;
    }
    return !sighting->doctor->command && sighting->owner &&
           distribution_leads_to(process->arena, sighting->owner, remedy_wheel(sighting));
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
    const struct library *opener = library_of(sighting->resolver->inventory, request->requester);
    bool curable = has_right_copy(sighting);
    /* A family that holds the name of a part, other than a variant, has shipped that part. */
    bool is_own_part = opener && request->wanted.row && request->wanted.row->family &&
                       request->wanted.row->family == opener->name.row->family &&
                       !catalogue_is(&request->wanted, ROW_DRIVER) && !answer->rejected.count;
    bool grave =
        sighting->need == NEED_REQUIRED || curable || is_own_part || answer->basis == BASIS_TIE;
    if (sighting->fault->code != REASON_NOT_FOUND)
        grave = sighting->need != NEED_OPTIONAL || sighting->fault->code != REASON_STUB ||
                !catalogue_is(&request->wanted, ROW_DRIVER) ||
                (opener && catalogue_is(&opener->name, ROW_USES_DRIVER));
    else if (sighting->need == NEED_OPTIONAL)
        return curable ? SEVERITY_WARNING : SEVERITY_NOTE;
    else if (sighting->source == SOURCE_DIRECTORY && !sighting_lost_sibling(sighting))
        grave = !curable && (catalogue_opener_parts(&request->wanted) || is_own_part ||
                             (request->needed && answer->rejected.count));
    return grave ? sighting->gravest : SEVERITY_WARNING;
}

static void add_evidence(const struct sighting *sighting, struct finding *finding)
{
    const struct decision *decision = &sighting->lookup->decision;
    const struct object *requester = sighting->lookup->request.requester;
    struct list symbols = sighting->fault->symbols;
    struct buf text = {.arena = finding->arena};
    const char *wheel = sighting->home->site ? remedy_wheel(sighting) : NULL;
    const struct distribution *installed = wheel ? site_find(sighting->home->site, wheel) : NULL;
    const struct loader_choice *found = &decision->found;
    if (installed && distribution_lost_file(installed))
        finding_add_evidence(finding, "%s %s is installed, but has lost %s", wheel,
                             installed->version, distribution_lost_file(installed));
    else if (sighting_lost_sibling(sighting))
        finding_add_evidence(finding, "%s %s has lost %s", sighting->owner->name,
                             sighting->owner->version, sighting_lost_sibling(sighting));
    if (found->via == VIA_LOADED && found->owner)
        finding_add_evidence(finding, "that copy is already loaded for %s", found->owner);
    else if (found->file.path)
        finding_add_evidence(finding, "where that comes from: %s",
                             doctor_via(sighting->doctor, found));
    if (has_right_copy(sighting))
        finding_add_evidence(finding, "the right copy is %s", decision->answer.file.path);
    if (sighting->outcome.result || decision->rule || decision->answer.basis == BASIS_TIE ||
        (sighting->fault->code == REASON_NOT_FOUND && sighting->fault->file)) {
        words_decision(&text, decision, &sighting->outcome);
        finding_add_evidence(finding, "%s", buf_finish(&text));
    }
    if (sighting->fault->code == REASON_NOT_FOUND && has_right_copy(sighting) && *requester->path &&
        !requester->links.rpath) {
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
           !(lookup->request.needed && sighting->source == SOURCE_NAMED) &&
           !check_driver_is_visible(sighting->doctor);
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
    const struct libname *wanted = &sighting->lookup->request.wanted;
    bool named = sighting->source == SOURCE_NAMED;
    if (!decision->cuda)
        return sighting_lost_sibling(sighting) || (named && sighting->need == NEED_REQUIRED);
    /* A file holds several guesses at where the driver may be. */
    if (sighting->need == NEED_GUESSED && sighting->fault->code == REASON_NOT_FOUND &&
        catalogue_is(wanted, ROW_DRIVER) && strchr(decision->name, '/'))
        return false;
    return sighting->fault->code != REASON_NOT_FOUND || is_repaired(sighting) ||
           sighting->need == NEED_REQUIRED || decision->answer.rejected.count ||
           (sighting->need == NEED_GUESSED &&
            (named || (wanted->version.count && !catalogue_is(wanted, ROW_DRIVER | ROW_ADD_ON))));
}

const char *check_lookup_cause(struct arena *arena, const struct home *home, const char *wheel)
{
    return str_printf(arena, "absent %s %s",
                      home->prefix ? home->prefix
                      : home->site ? home->site->dir
                                   : "",
                      wheel);
}

/* Findings with the same text have the same fix. */
static const char *cause_of(const struct sighting *sighting, const struct finding *finding)
{
    struct arena *arena = finding->arena;
    const struct decision *decision = &sighting->lookup->decision;
    const struct libname *wanted = &sighting->lookup->request.wanted;
    const char *found = decision->found.file.path;
    const char *right = decision->answer.file.path;
    if (finding->severity == SEVERITY_NOTE && right && !found)
        return "left to Python";
    if (!found && right)
        return str_printf(arena, "unreached %s",
                          sighting->home->site && sighting->owner
                              ? sighting->home->site->dir
                              : path_with_real_dir(arena, right));
    if (!found && sighting_lost_sibling(sighting))
        return check_lookup_cause(arena, sighting->home, sighting->owner->name);
    if (!found && wanted->row && remedy_clashing_major(sighting))
        return str_printf(arena, "clash %s",
                          sighting->owner ? sighting->owner->name : decision->caller);
    if (!found) {
        bool by_conda =
            wanted->row && *wanted->row->package && sighting->home->installer == INSTALLER_CONDA;
        const char *wheel = by_conda ? wanted->row->package : remedy_wheel(sighting);
        return check_lookup_cause(arena, sighting->home,
                                  wheel && !wanted->hashed ? wheel : decision->name);
    }
    if (right && decision->found.via == VIA_LIBRARY_PATH)
        return str_printf(arena, "entry %s", decision->found.dir);
    return str_printf(arena, "copy %s", path_with_real_dir(arena, found));
}

/* The release of the missing library's own wheel, if that is of another major; or NULL. */
static const struct distribution *other_major_installed(const struct sighting *sighting)
{
    const struct libname *wanted = &sighting->lookup->request.wanted;
    const char *wheel = wanted->row && wanted->row->family ? remedy_wheel(sighting) : NULL;
    const struct distribution *installed = wheel ? site_find(sighting->home->site, wheel) : NULL;
    struct release has = release_parse(installed ? installed->version : "", NULL);
    return release_compare(&has, &wanted->version, 1) != 0 ? installed : NULL;
}

/* What the lookup comes to, as a clause. */
static const char *result_words(const struct sighting *sighting)
{
    struct arena *arena = sighting->doctor->arena;
    const struct decision *decision = &sighting->lookup->decision;
    const char *why = doctor_reason(sighting->doctor, sighting->fault);
    if (decision->found.file.path)
        return str_printf(arena, "gets %s: %s", decision->found.file.path, why);
    if (has_right_copy(sighting))
        return str_printf(arena, "%s, though it is installed", why);
    bool found_nowhere = decision->answer.basis == BASIS_NO_COPY &&
                         !decision->answer.rejected.count && !sighting->fault->file;
    const struct distribution *other = other_major_installed(sighting);
    const struct libname *wanted = &sighting->lookup->request.wanted;
    if (other)
        return str_printf(arena, "so needs %s %d; the environment has %s %s",
                          catalogue_family(wanted)->title, wanted->version.part[0], other->name,
                          other->version);
    return found_nowhere ? "no copy of it was found" : why;
}

struct finding *check_lookup_report(const struct sighting *sighting, enum severity severity,
                                    enum fate fate)
{
    struct doctor *doctor = sighting->doctor;
    const struct decision *decision = &sighting->lookup->decision;
    bool is_repairable = is_repaired(sighting) && sighting->repairer;
    bool is_covered =
        is_repairable && sighting->repairer == REPAIRER_PRELOAD && remedy_is_enabled(sighting);
    struct finding *finding = doctor_add_finding(
        doctor, kind_of(sighting), is_covered ? SEVERITY_NOTE : severity, "%s%s %s %s, and %s",
        *decision->caller ? decision->caller : "a program",
        sighting->script ? str_printf(doctor->arena, " (started for %s)", sighting->script) : "",
        decision->needed                  ? "needs"
        : sighting->need == NEED_REQUIRED ? "opens"
                                          : "may open",
        decision->name, result_words(sighting));
    finding->library = decision->name;
    finding->fate = fate;
    if (is_repairable) {
        finding->repairer = sighting->repairer;
        finding->repair = decision->answer.file.path;
    }
    if (is_covered)
        finding_add_evidence(finding,
                             "cudaresolve is enabled in %s, so this is repaired at every start",
                             sighting->home->prefix);
    else if (severity == SEVERITY_NOTE && has_right_copy(sighting) && sighting->owner)
        finding_add_evidence(finding, "that is no fault if Python code loads it first; "
                                      "'cudaresolve why' shows whether it does");
    add_evidence(sighting, finding);
    if (!is_covered)
        remedy_lookup(sighting, finding);
    return doctor_set_cause(doctor, finding, cause_of(sighting, finding));
}

void check_lookup(const struct sighting *sighting)
{
    /* With no newer driver at hand, check_driver has more to say. */
    if (check_absence_note(sighting) || !sighting->fault ||
        (sighting->fault->code == REASON_DRIVER_TOO_OLD && !has_right_copy(sighting)))
        return;
    if (!is_machine_without_driver(sighting)) {
        if (is_worth_telling(sighting))
            check_lookup_report(sighting, severity_of(sighting), FATE_UNKNOWN);
    } else if (sighting->need != NEED_OPTIONAL) {
        check_driver_missing(sighting->doctor, false);
    }
}
