/* Two modules that are each sound, and get different copies of one library: in one process the
 * first copy to load serves both. */
#include "base/path.h"
#include "doctor/checks.h"
#include "doctor/fixes.h"

struct link {
    struct step *step;
    struct process *process;
    enum standing standing;
};

void check_shadowing_note(struct doctor *doctor, struct step *step, enum standing standing)
{
    if (!step->decision.cuda || !step->request.needed || step->flaw.fault || !step->found.file)
        return;
    struct link *link = ARENA_NEW(doctor->arena, struct link);
    *link = (struct link){step, doctor->resolver.process, standing};
    list_add(doctor->arena, &doctor->links, link);
}

static void compare(struct doctor *doctor, const struct link *first, const struct link *later)
{
    const struct decision *old = &first->step->decision;
    const struct decision *new = &later->step->decision;
    /* Two executables never share a process. */
    if (later->step->request.requester == later->process->program ||
        (*first->process->program->path && *later->process->program->path &&
         !str_equal(first->process->program->path, later->process->program->path)))
        return;
    doctor->resolver.process = later->process;
    struct flaw flaw =
        judge(&doctor->resolver, &later->step->request, copy_at(&doctor->resolver, old->found));
    if (flaw.fault != FAULT_SYMBOLS)
        return;
    bool named = first->standing == STANDING_NAMED && later->standing == STANDING_NAMED;
    struct finding *finding = doctor_find(
        doctor, "shadowed", named ? SEVERITY_ERROR : SEVERITY_WARNING,
        "if %s loads first, %s gets its %s: %s", old->caller, new->caller, old->name, flaw.why);
    finding->library = old->name;
    doctor_add_evidence(doctor, finding, "%s loads %s, through %s", path_base(old->caller),
                        old->found, old->via);
    doctor_add_evidence(doctor, finding, "by itself, %s would load %s", path_base(new->caller),
                        new->found);
    doctor_add_advice(doctor, finding,
                      "With libcudaresolve.so preloaded, this rule gives both the newer copy:");
    fix_pin(doctor, finding, old->name, new->found);
}

void check_shadowing(struct doctor *doctor)
{
    struct list distinct = {0};
    struct table seen = {0};
    LIST_EACH (const struct link, link, doctor->links)
        if (table_first_time(doctor->arena, &seen,
                             copy_at(&doctor->resolver, link->step->decision.found)->real))
            list_add(doctor->arena, &distinct, link);
    LIST_EACH (const struct link, later, doctor->links)
        LIST_EACH (const struct link, first, distinct)
            if (str_equal(first->step->request.name, later->step->request.name) &&
                !elf_same_file(first->step->found.file, later->step->found.file))
                compare(doctor, first, later);
}
