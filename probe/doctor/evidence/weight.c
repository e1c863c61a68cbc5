#include "doctor/evidence/weight.h"

#include "doctor/evidence/optional.h"

/* These open whatever a script tells them to, so they say nothing of who wants it. */
#define FOREIGN_FUNCTION_CALLERS                                                                   \
    "_ctypes* _cffi_backend* libffi* libjvm* libjulia* libjnidispatch* _dl_linux* load_dl*"

static bool has_loaded(const struct journal_visit *visit)
{
    const struct journal_entry *entry = visit->entry;
    return entry->wanted.row && entry->path && !visit->error && !visit->retracted &&
           (!entry->fault || entry->repaired);
}

static bool is_by_script(const struct journal_entry *entry)
{
    return str_glob_any(FOREIGN_FUNCTION_CALLERS, path_base(entry->caller));
}

bool weight_was_last(const struct journal_process *process, const struct journal_visit *visit)
{
    size_t last = visit->last;
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->last > last && visit->entry->wanted.row &&
            str_equal(other->entry->wanted.stem, visit->entry->wanted.stem))
            last = other->last;
    return last == process->loads;
}

static bool are_neighbours(const char *a, const char *b)
{
    size_t length = (size_t)(path_base(a) - a);
    return length == (size_t)(path_base(b) - b) && strncmp(a, b, length) == 0;
}

bool weight_was_answered(const struct journal_process *process, const struct journal_visit *visit)
{
    const struct journal_entry *asked = visit->entry;
    LIST_EACH (const struct journal_visit, other, process->visits) {
        const struct journal_entry *got = other->entry;
        if (other == visit || !has_loaded(other) ||
            !str_equal(got->wanted.stem, asked->wanted.stem))
            continue;
        bool is_later = other->last > visit->last;
        bool is_that_major = release_compare(&got->wanted.version, &asked->wanted.version, 1) == 0;
        /* A package with a build for each CUDA release tries one after the other. */
        if (asked->needed
                ? is_later &&
                      (is_that_major || (got->needed && are_neighbours(got->caller, asked->caller)))
                : is_that_major || is_by_script(asked) || str_equal(got->caller, asked->caller))
            return true;
    }
    return false;
}

/* True if the process then loaded another CUDA library, or went on to the driver. */
static bool went_on(const struct journal_process *process, const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->last > visit->last &&
            (has_loaded(other) || catalogue_is(&other->entry->wanted, ROW_KERNEL)))
            return true;
    return false;
}

/* The dependency of this load that is an add-on, and is not there; or NULL. */
static const struct journal_entry *absent_add_on(const struct journal_process *process,
                                                 const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->last == visit->last && other->entry->needed && !other->entry->path &&
            catalogue_is(&other->entry->wanted, ROW_ADD_ON) && !other->entry->repairable)
            return other->entry;
    return NULL;
}

static bool is_declared(struct doctor *doctor, const struct journal_entry *entry)
{
    const struct distribution *owner = site_owner(&doctor->sites, entry->caller);
    for (size_t i = 0; owner && *entry->wanted.row->wheel && i < owner->requirements.count; i++)
        if (str_after(((struct requirement *)owner->requirements.items[i])->name,
                      entry->wanted.row->wheel))
            return true;
    return false;
}

/* For a dlopen that found nothing, and was never answered. */
static enum severity weigh_question(struct doctor *doctor, const struct journal_process *process,
                                    const struct journal_visit *visit, enum ending ending)
{
    const struct journal_entry *entry = visit->entry;
    bool ended_it = ending != ENDING_WELL && weight_was_last(process, visit);
    if (catalogue_is(&entry->wanted, ROW_ADD_ON | ROW_DRIVER))
        return !ended_it                ? SEVERITY_NOTE
               : ending == ENDING_BADLY ? SEVERITY_ERROR
                                        : SEVERITY_WARNING;
    if (ended_it || !went_on(process, visit) || is_declared(doctor, entry))
        return SEVERITY_ERROR;
    if (is_by_script(entry))
        return ending == ENDING_BADLY ? SEVERITY_WARNING : SEVERITY_NOTE;
    return ending == ENDING_BADLY ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static enum severity weigh_miss(struct doctor *doctor, const struct journal_process *process,
                                const struct journal_visit *visit, enum ending ending)
{
    const struct journal_entry *entry = visit->entry;
    struct libname caller = catalogue_name(entry->caller);
    enum opening opening = catalogue_opening(&caller, &entry->wanted);
    bool is_optional = !entry->needed &&
                       (opening == OPENS_OPTIONALLY || catalogue_is(&entry->wanted, ROW_OPTIONAL));
    if (is_optional && !(ending == ENDING_BADLY && !entry->repaired &&
                         weight_was_last(process, visit) && !weight_was_answered(process, visit)))
        return SEVERITY_NOTE;
    if (!entry->repaired && weight_was_answered(process, visit))
        return SEVERITY_NOTE;
    const struct journal_entry *add_on = entry->needed ? absent_add_on(process, visit) : NULL;
    if (add_on && !weight_was_last(process, visit) &&
        (went_on(process, visit) || optional_is_plugin(doctor, add_on->caller, add_on->wanted.row)))
        return SEVERITY_NOTE;
    if (entry->needed || entry->certain || entry->repairable || opening == OPENS_ALWAYS)
        return SEVERITY_ERROR;
    return weigh_question(doctor, process, visit, ending);
}

/* True if a dependency is to blame for this load's failure. */
static bool has_faulty_dependency(const struct journal_process *process,
                                  const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->entry->needed && other->entry->fault && !other->entry->repaired &&
            other->last == visit->last)
            return true;
    return false;
}

static bool involves_cuda(const struct journal_process *process, const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->last == visit->last && other->entry->wanted.row)
            return true;
    return false;
}

enum severity weight_of(struct doctor *doctor, const struct journal_process *process,
                        const struct journal_visit *visit, enum ending ending)
{
    const struct journal_entry *entry = visit->entry;
    bool ended_it = ending == ENDING_BADLY && weight_was_last(process, visit);
    if (!entry->fault && has_faulty_dependency(process, visit))
        return SEVERITY_NOTE;
    if (!entry->wanted.row)
        return ended_it || (involves_cuda(process, visit) && !went_on(process, visit))
                   ? SEVERITY_ERROR
                   : SEVERITY_NOTE;
    if (str_equal(entry->fault, "missing"))
        return weigh_miss(doctor, process, visit, ending);
    bool failed = !entry->fault || str_glob_any("unloadable linker-script", entry->fault);
    if (failed && !entry->repaired && weight_was_answered(process, visit))
        return SEVERITY_NOTE;
    return failed || entry->certain || entry->repairable ? SEVERITY_ERROR : SEVERITY_WARNING;
}
