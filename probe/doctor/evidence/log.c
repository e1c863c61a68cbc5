/* What a program really did. Each lookup that mattered is decided again from the files, so that the
 * checks and fixes apply; where the files no longer agree, the log's own words are the finding. */
#include "doctor/checks.h"
#include "doctor/evidence/weight.h"
#include "log/event.h"

/* A log without the objects, or without any picture, has the caller loaded on paper. */
static const struct picture *picture_for(struct doctor *doctor, const struct journal_entry *entry)
{
    struct picture *picture = ARENA_NEW(doctor->arena, struct picture);
    *picture = entry->picture ? *entry->picture
                              : (struct picture){.variables = doctor->environment->variables};
    const struct site *site =
        entry->repairable && entry->path ? site_holding(&doctor->sites, entry->path) : NULL;
    /* It may have been on sys.path. */
    if (site && !picture->variables.value[VARIABLE_PYTHONPATH])
        picture->variables.value[VARIABLE_PYTHONPATH] = site->dir;
    if (picture->objects.count)
        return picture;
    struct resolver *resolver = rebuild_process(doctor, picture, (struct list){0});
    plan_program(resolver);
    if (elf_is_library(machine_file(doctor->machine, entry->caller)))
        plan_open(resolver, resolver->process->program, entry->caller);
    LIST_EACH (const struct object, object, resolver->process->objects)
        if (object != resolver->process->program)
            list_add(doctor->arena, &picture->objects, object->path);
    return picture;
}

static bool agrees(struct doctor *doctor, const struct journal_entry *entry,
                   const struct sighting *sighting)
{
    const struct decision *decision = &sighting->lookup->decision;
    const char *found = decision->found.file.path;
    bool same_fault =
        entry->fault ? str_equal(entry->fault, event_fault(sighting->fault)) : !sighting->fault;
    bool same_file = entry->found
                         ? found && elf_same_file(machine_file(doctor->machine, found),
                                                  machine_file(doctor->machine, entry->found))
                         : !found;
    return same_fault && same_file && (!entry->repairable || decision_changes(decision));
}

/* Without glibc's choice in the process, the search shows how it came by that. Returns false if the
 * files do not bear the log out. */
static bool replay(struct doctor *doctor, const struct journal_entry *entry,
                   struct sighting *sighting)
{
    if (*entry->caller && !path_exists(entry->caller))
        return false;
    const struct picture *picture = picture_for(doctor, entry);
    struct list without = list_of(doctor->arena, entry->repairable ? entry->path : NULL);
    list_add_unique(doctor->arena, &without, entry->found);
    for (int attempt = 0; attempt <= (entry->found != NULL); attempt++, without.count--) {
        struct resolver *resolver = rebuild_process(doctor, picture, without);
        *sighting = sighting_new(doctor, resolver, NULL,
                                 rebuild_lookup(resolver, entry->caller, entry->name, entry->needed,
                                                entry->repairable ? entry->path : NULL));
        struct object *root = sighting->lookup->request.requester;
        while (process_parent(resolver->process, root))
            root = process_parent(resolver->process, root);
        sighting->repairer =
            entry->needed && root == resolver->process->program ? REPAIRER_RUN : REPAIRER_PRELOAD;
        if (agrees(doctor, entry, sighting))
            return true;
    }
    return false;
}

static enum finding_kind kind_of(const struct journal_entry *entry)
{
    bool is_driver = catalogue_is(&entry->wanted, ROW_DRIVER);
    const struct {
        const char *fault;
        enum finding_kind kind;
    } kinds[] = {{"missing", catalogue_opener_parts(&entry->wanted) ? FINDING_BUILTINS_MISSING
                                                                    : FINDING_LIBRARY_MISSING},
                 {"stub", is_driver ? FINDING_STUB_DRIVER : FINDING_STUB_LIBRARY},
                 {"builtins", FINDING_BUILTINS_MISMATCH},
                 {"driver", FINDING_DRIVER_MISMATCH},
                 {"family", is_driver ? FINDING_DRIVER_MISMATCH : FINDING_MIXED_RELEASE},
                 {"symbols", is_driver ? FINDING_DRIVER_SYMBOL_MISSING : FINDING_SHADOWED},
                 {"linker-script", FINDING_LINKER_SCRIPT},
                 {"rule", FINDING_BAD_SETTING}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_equal(entry->fault, kinds[i].fault))
            return kinds[i].kind;
    return FINDING_LIBRARY_UNLOADABLE;
}

static void report_as_logged(struct doctor *doctor, const struct journal_visit *visit,
                             enum severity severity, enum fate fate)
{
    const struct journal_entry *entry = visit->entry;
    const char *cause = entry->fault ? entry->reason : *visit->error ? visit->error : NULL;
    struct finding *finding = doctor_add_finding(doctor, kind_of(entry), severity, "%s %s %s: %s",
                                                 *entry->caller ? entry->caller : "a program",
                                                 entry->needed ? "needs" : "opens", entry->name,
                                                 cause ? cause : "it does not load");
    finding->library = entry->name;
    finding->fate = fate;
    finding->repairer = !entry->repairable ? REPAIRER_NONE
                        : entry->needed    ? REPAIRER_RUN
                                           : REPAIRER_PRELOAD;
    finding->repair = entry->repairable ? entry->path : NULL;
    if (!entry->fault)
        fix_advise(finding, "The loader found the file, and refused it. Install it again, in a "
                            "build for this system.");
    else if (entry->repairable)
        fix_advise(finding, "Start the program with 'cudaresolve run'.");
    else
        fix_advise(finding, "The files here are not as the log saw them. For a fix, run "
                            "'cudaresolve doctor' on the program, where it ran.");
}

static void add_doubt(struct finding *finding, const struct journal_entry *entry)
{
    if (!entry->needed && !entry->certain && !entry->repairable &&
        !catalogue_knows(entry->caller) && str_equal(finding->library, entry->name))
        finding_add_evidence(
            finding,
            "the program never got it; if it only tests for this library, that does no harm");
}

static void report(struct doctor *doctor, const struct journal_visit *visit, enum severity severity)
{
    const struct journal_entry *entry = visit->entry;
    enum fate fate = entry->repaired ? FATE_REPAIRED : FATE_NOT_REPAIRED;
    struct sighting sighting;
    if (!entry->fault || !replay(doctor, entry, &sighting))
        report_as_logged(doctor, visit, severity, fate);
    else if (!reason_is(sighting.fault, REASON_DRIVER_TOO_OLD) || entry->repairable ||
             !entry->picture)
        add_doubt(check_lookup_report(&sighting, severity, fate), entry);
    else
        check_driver(doctor, sighting.resolver->process, SOURCE_NAMED);
}

static bool is_without_driver(const struct journal_entry *entry)
{
    return str_equal(entry->wanted.stem, "libcuda") && str_equal(entry->fault, "missing") &&
           !entry->repairable;
}

/* Higher for the name that is the most worth installing. */
static int rank_of_spelling(struct doctor *doctor, const struct journal_entry *entry)
{
    const struct release *version = &entry->wanted.version;
    struct picture bare = entry->picture ? *entry->picture : (struct picture){0};
    bare.objects = (struct list){0};
    int cuda = site_cuda_major(home_of(&doctor->sites, entry->caller,
                                       rebuild_process(doctor, &bare, (struct list){0})->process)
                                   ->site);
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
static bool has_better_spelling(struct doctor *doctor, const struct journal_process *process,
                                const struct journal_entry *entry)
{
    LIST_EACH (const struct journal_visit, visit, process->visits) {
        const struct journal_entry *other = visit->entry;
        if (!entry->needed && !entry->repaired && !other->needed &&
            str_equal(entry->fault, "missing") && str_equal(other->fault, "missing") &&
            str_equal(other->wanted.stem, entry->wanted.stem) &&
            str_equal(other->caller, entry->caller) &&
            rank_of_spelling(doctor, other) > rank_of_spelling(doctor, entry))
            return true;
    }
    return false;
}

/* Returns true if the visit is one that ended the program for want of a driver. */
static bool examine_visit(struct doctor *doctor, const struct journal_process *process,
                          const struct journal_visit *visit, enum ending ending)
{
    struct journal_entry *entry = visit->entry;
    struct sighting sighting;
    if (entry->wanted.row && !visit->retracted)
        doctor_use(doctor, entry->repaired || !entry->found ? entry->path : entry->found);
    if (visit->retracted || (!entry->fault && !visit->error)) {
        if (!entry->seen && entry->picture && !entry->fault && replay(doctor, entry, &sighting))
            check_hidden(&sighting);
        entry->seen = true;
        return false;
    }
    if (!entry->fault && !entry->path)
        return false;
    if (is_without_driver(entry)) {
        if (weight_was_answered(process, visit) ||
            (strchr(entry->name, '/') && check_driver_is_visible(doctor)))
            return false;
        check_driver_missing(doctor, false);
        return ending == ENDING_BADLY && (entry->needed || weight_was_last(process, visit));
    }
    if (has_better_spelling(doctor, process, entry))
        return false;
    enum severity severity = weight_of(doctor, process, visit, ending);
    if (severity == SEVERITY_NOTE && entry->wanted.row && !entry->repaired &&
        !weight_was_answered(process, visit))
        list_add_unique(doctor->arena, &doctor->probed, path_base(entry->name));
    if (severity != SEVERITY_NOTE &&
        table_first_time(doctor->arena, &doctor->reported,
                         str_printf(doctor->arena, "%p %d", (void *)entry, (int)severity)))
        report(doctor, visit, severity);
    return false;
}

void examine_journal(struct journal *journal, enum ending ending)
{
    struct doctor *doctor = journal->doctor;
    bool wanted_driver = false;
    LIST_EACH (const struct journal_process, process, journal->processes) {
        LIST_EACH (const struct journal_visit, visit, process->visits)
            wanted_driver |= examine_visit(doctor, process, visit, ending);
        if (!process->picture ||
            !table_first_time(doctor->arena, &doctor->reported,
                              str_printf(doctor->arena, "%p", (const void *)process->picture)))
            continue;
        struct resolver *resolver = rebuild_process(doctor, process->picture, (struct list){0});
        check_driver(doctor, resolver->process, SOURCE_DIRECTORY);
        check_compile_files(doctor, resolver, 0);
    }
    bool has_other_cause = false;
    LIST_EACH (const struct finding, finding, doctor->findings)
        has_other_cause |= finding->severity == SEVERITY_ERROR && finding->fate != FATE_REPAIRED;
    if (wanted_driver && !has_other_cause)
        finding_add_evidence(check_driver_missing(doctor, true),
                             "the last thing that the program looked for was libcuda");
}
