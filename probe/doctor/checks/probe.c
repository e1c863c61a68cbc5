/* --probe: the probe's result, without the preload; and whether the preload changes it. */
#include "base/path.h"
#include "doctor/checks.h"
#include "launch/capture.h"

#include <jansson.h>

enum {
    PROBE_SECONDS = 600
};

static const char *field(struct doctor *doctor, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return str_copy(doctor->arena, text ? text : "");
}

/* The NVRTC that the examined files load, if they load one. */
static const char *find_nvrtc(struct list nodes)
{
    LIST_EACH (const struct node, node, nodes) {
        struct libname name = catalogue_name(node->name);
        const char *path =
            node->path && name.row && str_glob_any("libnvrtc libnvrtc.alt", name.stem)
                ? node->path
                : find_nvrtc(node->children);
        if (path)
            return path;
    }
    return NULL;
}

/* A new reference; NULL if the probe gave no result. */
static json_t *run(struct doctor *doctor, const char *probe, bool preloaded)
{
    struct arena *arena = doctor->arena;
    const char *nvrtc = find_nvrtc(doctor->trees);
    const char *words[] = {probe, "--json", nvrtc ? "--nvrtc" : NULL, nvrtc, NULL};
    char *const *entries =
        environment_with(arena, doctor->environment->entries, "CUDARESOLVE_LOG", "off");
    entries = environment_with(arena, entries, "CUDARESOLVE_MODE", preloaded ? NULL : "off");
    if (preloaded)
        entries = environment_with(arena, entries, "LD_PRELOAD", doctor->environment->library);
    const char *line = capture(arena, (char *const *)words, entries, false, PROBE_SECONDS);
    return line ? json_loads(line, 0, NULL) : NULL;
}

void check_probe(struct doctor *doctor, const char *probe)
{
    json_t *result = probe ? run(doctor, probe, false) : NULL;
    if (!result) {
        doctor_cannot_read(doctor, "cudaresolve-probe",
                           probe ? "it gave no result" : "it is not installed beside this program");
        return;
    }
    doctor->probe = result;
    json_int_t status = json_integer_value(json_object_get(result, "exit"));
    if (status) {
        const char *stage = field(doctor, result, "stage");
        struct finding *finding = doctor_add_finding(
            doctor, FINDING_PROBE_FAILED, status == 1 ? SEVERITY_ERROR : SEVERITY_WARNING,
            "the probe fails at stage %s: %s", stage, field(doctor, result, "cause"));
        finding_add_evidence(finding, "%s", field(doctor, result, "error"));
        fix_advise(finding, "%s", field(doctor, result, "remedy"));
        json_t *repaired = doctor->environment->library ? run(doctor, probe, true) : NULL;
        if (repaired && !str_equal(field(doctor, repaired, "stage"), stage))
            finding->repairer = REPAIRER_PRELOAD;
        json_decref(repaired);
    }
}
