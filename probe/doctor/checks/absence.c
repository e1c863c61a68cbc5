/* A library that a file of a Python package misses. The package's Python code may load it by path
 * first, or never load the file, so the rest of the environment has a say. */
#include "doctor/remedies.h"

static const char *owner_key(const struct sighting *sighting)
{
    return str_printf(sighting->doctor->arena, "owner %p", (const void *)sighting->owner);
}

bool check_absence_note(const struct sighting *sighting)
{
    struct doctor *doctor = sighting->doctor;
    const struct lookup *lookup = sighting->lookup;
    const struct libname *wanted = &lookup->request.wanted;
    if (sighting->source != SOURCE_DIRECTORY || !wanted->row || !sighting->home->site ||
        catalogue_is(wanted, ROW_DRIVER))
        return false;
    if (!sighting->fault && lookup->found.file)
        table_first_time(doctor->arena, &doctor->reached,
                         doctor_library(doctor, lookup->found.file->path)->real);
    if (sighting->owner && lookup->request.needed && sighting->loads &&
        !catalogue_knows(lookup->decision.caller) && !wanted->hashed)
        table_first_time(doctor->arena, &doctor->reached, owner_key(sighting));
    if (!reason_is(sighting->fault, REASON_NOT_FOUND) || catalogue_opener_parts(wanted))
        return false;
    struct sighting *kept = ARENA_NEW(doctor->arena, struct sighting);
    *kept = *sighting;
    list_add(doctor->arena, &doctor->absences, kept);
    return true;
}

/* For a library that is installed, out of the loader's reach. */
static enum severity weigh_unreached(const struct sighting *sighting, const char *right)
{
    struct doctor *doctor = sighting->doctor;
    const struct distribution *provider = site_owner(&doctor->sites, right);
    bool is_a_part = !sighting->lookup->request.needed && sighting->need == NEED_REQUIRED;
    bool is_expected = sighting->owner && provider &&
                       (provider == sighting->owner ||
                        distribution_leads_to(doctor->arena, sighting->owner, provider->name));
    if (is_expected ||
        (!is_a_part && table_get(&doctor->reached, doctor_library(doctor, right)->real)))
        return SEVERITY_NOTE;
    return sighting->owner && sighting->need == NEED_REQUIRED ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void weigh(const struct sighting *sighting)
{
    struct doctor *doctor = sighting->doctor;
    const struct request *request = &sighting->lookup->request;
    const struct answer *answer = &sighting->lookup->decision.answer;
    if (sighting->need == NEED_OPTIONAL ||
        (sighting->need == NEED_GUESSED && !request->wanted.version.count))
        return;
    if (answer->file.path) {
        check_lookup_report(sighting, weigh_unreached(sighting, answer->file.path), FATE_UNKNOWN);
        return;
    }
    if (sighting->need == NEED_GUESSED && catalogue_is(&request->wanted, ROW_ADD_ON))
        return;
    const char *wheel = remedy_wheel(sighting);
    const struct distribution *installed = wheel ? site_find(sighting->home->site, wheel) : NULL;
    bool is_damaged = installed && distribution_lost_file(installed);
    bool has_working_part = sighting->owner && table_get(&doctor->reached, owner_key(sighting)) &&
                            !catalogue_knows(request->requester->path);
    bool is_grave = is_damaged || (request->needed && answer->rejected.count) || !has_working_part;
    check_lookup_report(sighting, is_grave ? SEVERITY_ERROR : SEVERITY_WARNING, FATE_UNKNOWN);
}

void check_absences(struct doctor *doctor)
{
    LIST_EACH (const struct sighting, sighting, doctor->absences)
        weigh(sighting);
    doctor->absences.count = 0;
}
