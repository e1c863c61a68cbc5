#include "doctor/loading/loading.h"
#include "doctor/python/python.h"
#include "doctor/text/text.h"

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

static bool was_last(const struct journal_process *process, const struct journal_visit *visit)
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

/* True if the entry is for the visit's file, or for the one whose load that was part of. */
static bool has_same_file(const struct journal_process *process, const struct journal_visit *visit,
                          const struct journal_entry *entry)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->last == visit->last && !other->entry->needed && other != visit &&
            str_equal(other->entry->path, entry->path))
            return true;
    return str_equal(path_base(entry->path), path_base(visit->entry->name));
}

static bool has_cuda_anyway(const struct journal_process *process,
                            const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other->last != visit->last && has_loaded(other))
            return true;
    return false;
}

static bool was_answered(const struct journal_process *process, const struct journal_visit *visit)
{
    const struct journal_entry *asked = visit->entry;
    LIST_EACH (const struct journal_visit, other, process->visits) {
        const struct journal_entry *got = other->entry;
        if (!asked->wanted.row && other->last > visit->last && got->path && !other->error &&
            !got->fault && has_same_file(process, visit, got))
            return true;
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

/* A host of plugins loads each by its path. One that needs an earlier one, which has failed, misses
 * that and all that it would have brought. */
static bool needs_what_has_failed(const struct journal_process *process,
                                  const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, miss, process->visits) {
        const struct journal_entry *entry = miss->entry;
        bool is_ours =
            miss->last == visit->last && entry->needed && entry->fault && !entry->wanted.row;
        LIST_EACH_OF (const struct journal_visit, other,
                      is_ours ? process->visits : (struct list){0})
            if (other->first < visit->last && other->entry->path && !other->entry->needed &&
                str_equal(path_base(other->entry->name), entry->name) &&
                has_faulty_dependency(process, other))
                return true;
    }
    return false;
}

static bool lacks_other(const struct journal_process *process, const struct journal_visit *visit)
{
    LIST_EACH (const struct journal_visit, other, process->visits)
        if (other != visit && other->last == visit->last && other->entry->fault &&
            !other->entry->wanted.row)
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

/* Higher for the name that is the most worth installing. */
static int name_priority(struct facts *facts, const struct journal_entry *entry)
{
    const struct release *version = &entry->wanted.version;
    struct process_record bare = entry->recorded ? *entry->recorded : (struct process_record){0};
    bare.objects = (struct list){0};
    const struct site *site =
        install_env_of(facts, entry->caller,
                       rebuild_process(facts, &bare, (struct list){0})->process)
            ->site;
    int cuda = site_cuda_major(site);
    LIST_EACH_OF (const struct distribution, package, site_all(facts->arena, cuda ? NULL : site))
        if (!cuda && frameworks_row(package->name))
            cuda = distribution_cuda(facts->machine, package);
    /* Of a library that is numbered in its own way, a program may name majors that are yet to come.
     */
    bool prefers_old = entry->wanted.row && entry->wanted.row->numbering == NUMBERING_OWN &&
                       !entry->wanted.row->family && version->count;
    int major = prefers_old ? 0x3ff - (version->part[0] & 0x3ff) : version->part[0] & 0x3ff;
    bool fits = cuda && (catalogue_majors(&entry->wanted) >> cuda & 1);
    return entry->repairable << 20 | !strchr(entry->name, '/') << 19 |
           (version->count && fits) << 18 | major << 4 | (RELEASE_PARTS - version->count);
}

/* A program that misses a library tries it under several names, and that is one fault. */
static bool has_tried_better_name(struct facts *facts, const struct journal_process *process,
                                  const struct journal_entry *entry)
{
    LIST_EACH (const struct journal_visit, visit, process->visits) {
        const struct journal_entry *other = visit->entry;
        if (other != entry && !entry->needed && !entry->repaired && !other->needed &&
            reason_is(entry->fault, REASON_NOT_FOUND) &&
            reason_is(other->fault, REASON_NOT_FOUND) &&
            str_equal(other->wanted.stem, entry->wanted.stem) &&
            str_equal(other->caller, entry->caller) &&
            name_priority(facts, other) > name_priority(facts, entry))
            return true;
    }
    return false;
}

uint64_t behaviour_around(struct facts *facts, const struct journal_process *process,
                          const struct journal_visit *visit)
{
    const struct journal_entry *entry = visit->entry;
    const struct journal_entry *add_on = entry->needed ? absent_add_on(process, visit) : NULL;
    bool is_last = was_last(process, visit);
    bool goes_on = went_on(process, visit);
    return trait_if(WAS_REPAIRED, entry->repaired) | trait_if(IS_CERTAIN, entry->certain) |
           trait_if(WAS_ANSWERED, was_answered(process, visit)) | trait_if(WAS_LAST, is_last) |
           trait_if(WENT_ON, goes_on) | trait_if(LACKS_OTHER, lacks_other(process, visit)) |
           trait_if(HAS_CUDA_ANYWAY, has_cuda_anyway(process, visit)) |
           trait_if(TRIED_BETTER_NAME, has_tried_better_name(facts, process, entry)) |
           trait_if(IS_BY_SCRIPT, is_by_script(entry)) |
           trait_if(IS_NAMED, signs_name(facts, entry->name)) |
           trait_if(IS_PLUGINS, add_on && !is_last &&
                                    (goes_on || optional_is_plugin(facts, add_on->caller,
                                                                   add_on->wanted.row))) |
           trait_if(HAS_OTHER_CAUSE, entry->fault ? needs_what_has_failed(process, visit)
                                                  : has_faulty_dependency(process, visit)) |
           trait_if(LEADS_TO_CUDA, involves_cuda(process, visit));
}
