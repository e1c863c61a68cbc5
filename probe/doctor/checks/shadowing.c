/* Two modules that are each sound, and get different copies of one library: in one process the
 * first copy to load serves both. */
#include "doctor/checks.h"
#include "policy/fault.h"

void check_shadowing_note(const struct sighting *sighting)
{
    struct doctor *doctor = sighting->doctor;
    const struct lookup *lookup = sighting->lookup;
    if (!lookup->decision.cuda || !lookup->request.needed || sighting->fault || !lookup->found.file)
        return;
    struct sighting *link = ARENA_NEW(doctor->arena, struct sighting);
    *link = *sighting;
    list_add(doctor->arena, &doctor->links, link);
}

/* Two executables never share a process. */
static bool can_share_a_process(const struct sighting *first, const struct sighting *later)
{
    const struct object *one = first->resolver->process->program;
    const struct object *other = later->resolver->process->program;
    return later->lookup->request.requester != other &&
           (!*one->path || !*other->path || str_equal(one->path, other->path));
}

static void compare(struct doctor *doctor, const struct sighting *first,
                    const struct sighting *later)
{
    const struct decision *old = &first->lookup->decision;
    const struct decision *new = &later->lookup->decision;
    const struct reason *fault = fault_of_library(later->resolver, &later->lookup->request,
                                                  doctor_library(doctor, old->found.file.path));
    if (!reason_is(fault, REASON_SYMBOLS))
        return;
    bool named = first->source == SOURCE_NAMED && later->source == SOURCE_NAMED;
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_SHADOWED, named ? SEVERITY_ERROR : SEVERITY_WARNING,
                           "if %s loads first, %s gets its %s: %s", old->caller, new->caller,
                           old->name, doctor_reason(doctor, fault));
    finding->library = old->name;
    finding_add_evidence(finding, "%s loads %s, through %s", path_base(old->caller),
                         old->found.file.path, doctor_via(doctor, &old->found));
    finding_add_evidence(finding, "by itself, %s would load %s", path_base(new->caller),
                         new->found.file.path);
    fix_advise(finding, "With libcudaresolve.so preloaded, this rule gives both the newer copy:");
    fix_add(finding, (struct fix){FIX_REDIRECT, old->name, .value = new->found.file.path});
}

void check_shadowing(struct doctor *doctor)
{
    struct list distinct = {0};
    struct table seen = {0};
    LIST_EACH (const struct sighting, link, doctor->links)
        if (table_first_time(doctor->arena, &seen,
                             doctor_library(doctor, link->lookup->found.file->path)->real))
            list_add(doctor->arena, &distinct, link);
    LIST_EACH (const struct sighting, later, doctor->links)
        LIST_EACH (const struct sighting, first, distinct)
            if (str_equal(first->lookup->request.name, later->lookup->request.name) &&
                !elf_same_file(first->lookup->found.file, later->lookup->found.file) &&
                can_share_a_process(first, later))
                compare(doctor, first, later);
}
