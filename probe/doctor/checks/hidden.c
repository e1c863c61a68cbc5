/* An older copy on LD_LIBRARY_PATH that hides the one in a wheel. It loads, and may fail later. */
#include "cuda/wheel.h"
#include "doctor/remedies.h"

void check_hidden(const struct sighting *sighting)
{
    struct doctor *doctor = sighting->doctor;
    const struct lookup *lookup = sighting->lookup;
    if (sighting->fault || !lookup->decision.cuda || lookup->found.entry.via != VIA_LIBRARY_PATH ||
        !lookup->found.file || catalogue_is(&lookup->request.wanted, ROW_DRIVER))
        return;
    struct library *old = doctor_library(doctor, lookup->found.file->path);
    LIST_EACH_OF (
        const struct found, copy,
        search_all(sighting->resolver->process, lookup->request.requester, lookup->request.name)) {
        struct library *own = doctor_library(doctor, copy->file->path);
        if (!copy->entry.owner || !wheel_holds(copy->file->path) ||
            release_compare(library_version(old), library_version(own), 2) >= 0)
            continue;
        struct finding *finding =
            doctor_add_finding(doctor, FINDING_SHADOWED, SEVERITY_WARNING,
                               "%s of release %s hides release %s, which %s comes with",
                               old->file->path, library_version_text(old),
                               library_version_text(own), path_base(lookup->decision.caller));
        finding->library = lookup->decision.name;
        finding_add_evidence(finding, "%s comes ahead of %s",
                             doctor_via(doctor, &lookup->decision.found), own->file->path);
        remedy_reach(sighting, finding, own->file->path);
        doctor_set_cause(doctor, finding,
                         str_printf(doctor->arena, "entry %s", lookup->found.entry.dir));
        return;
    }
}
