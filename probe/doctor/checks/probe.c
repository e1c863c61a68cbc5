/* --probe: the probe's result, without the preload; and whether the preload changes it. */
#include "base/path.h"
#include "doctor/checks.h"
#include "doctor/evidence/capture.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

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
            node->path && catalogue_is(&name, ROW_NVRTC) ? node->path : find_nvrtc(node->children);
        if (path)
            return path;
    }
    return NULL;
}

static json_t *run(struct doctor *doctor, const char *probe, bool preloaded, const char **line)
{
    struct arena *arena = doctor->arena;
    const char *nvrtc = find_nvrtc(doctor->trees);
    const char *words[] = {probe, "--json", nvrtc ? "--nvrtc" : NULL, nvrtc, NULL};
    struct list environment = {0};
    for (char **entry = environ; *entry; entry++)
        if (!str_glob_any("CUDARESOLVE_MODE=* CUDARESOLVE_LOG=*", *entry) &&
            !(preloaded && str_after(*entry, "LD_PRELOAD=")))
            list_add(arena, &environment, *entry);
    list_add(arena, &environment,
             preloaded ? str_printf(arena, "LD_PRELOAD=%s", doctor->library)
                       : "CUDARESOLVE_MODE=off");
    list_add(arena, &environment, "CUDARESOLVE_LOG=off");
    list_add(arena, &environment, NULL);
    *line = capture(arena, (char *const *)words, (char **)environment.items, false, PROBE_SECONDS);
    return *line ? json_loads(*line, 0, NULL) : NULL;
}

static const char *stages_text(struct doctor *doctor, const json_t *result)
{
    struct buf text = {.arena = doctor->arena};
    const json_t *stage;
    size_t i;
    buf_add(&text, "The probe, without the preload\n");
    json_array_foreach (json_object_get(result, "stages"), i, stage) {
        const char *detail = field(doctor, stage, "detail");
        buf_printf(&text, "  %s %s%s", field(doctor, stage, "status"), field(doctor, stage, "name"),
                   *detail ? ": " : "");
        buf_add_printable(&text, detail);
        buf_add(&text, "\n");
    }
    return buf_finish(&text);
}

void check_probe(struct doctor *doctor, const char *probe)
{
    const char *line;
    json_t *result = probe ? run(doctor, probe, false, &line) : NULL;
    if (!result) {
        doctor_cannot_read(doctor, "cudaresolve-probe",
                           probe ? "it gave no result" : "it is not installed beside this program");
        return;
    }
    doctor->probe_json = str_slice(doctor->arena, line, strcspn(line, "\n"));
    doctor->probe_text = stages_text(doctor, result);
    json_int_t status = json_integer_value(json_object_get(result, "exit"));
    if (status) {
        const char *stage = field(doctor, result, "stage");
        struct finding *finding =
            doctor_find(doctor, "probe-failed", status == 1 ? SEVERITY_ERROR : SEVERITY_WARNING,
                        "the probe fails at stage %s: %s", stage, field(doctor, result, "cause"));
        doctor_add_evidence(doctor, finding, "%s", field(doctor, result, "error"));
        doctor_add_advice(doctor, finding, "%s", field(doctor, result, "remedy"));
        json_t *repaired = doctor->library ? run(doctor, probe, true, &line) : NULL;
        if (repaired && !str_equal(field(doctor, repaired, "stage"), stage))
            finding->remedy = REMEDY_PRELOAD;
        json_decref(repaired);
    }
    json_decref(result);
}
