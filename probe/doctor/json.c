/* The examination as JSON; cudaresolve(1) lists the fields. */
#include "common/json.h"
#include "base/version.h"
#include "doctor/output.h"

static json_t *nodes_json(const struct doctor *doctor, struct list nodes)
{
    struct arena *arena = doctor->arena;
    json_t *array = json_array();
    // clang-format off
    LIST_EACH (const struct node, node, nodes)
        json_array_append_new(array, json_pack("{so so so so sb so so}",
            "name", json_text(arena, node->name),
            "path", json_text(arena, node->path),
            "release", json_text(arena, node->release),
            "via", json_text(arena, doctor_via(doctor, &node->found)),
            "run_time", node->at_run_time,
            "hides", json_texts(arena, node->hides),
            "children", nodes_json(doctor, node->children)));
    // clang-format on
    return array;
}

static json_t *finding_json(const struct finding *finding)
{
    static const char *const repairers[] = {[REPAIRER_PRELOAD] = "preload", [REPAIRER_RUN] = "run"};
    struct arena *arena = finding->arena;
    // clang-format off
    return json_pack("{ss ss so so so sb ss? so so}",
        "id", finding_id(finding),
        "severity", finding_severity(finding),
        "message", json_text(arena, finding->message),
        "evidence", json_texts(arena, finding->evidence),
        "fix", json_text(arena, fix_script(arena, finding->fixes)),
        "repairable", finding->repairer != REPAIRER_NONE,
        "repaired_by", repairers[finding->repairer],
        "library", json_text(arena, finding->library),
        "repair", json_text(arena, finding->repair));
    // clang-format on
}

json_t *output_json(const struct doctor *doctor)
{
    json_t *findings = json_array();
    LIST_EACH (const struct finding, finding, doctor->findings)
        json_array_append_new(findings, finding_json(finding));
    // clang-format off
    return json_pack("{si so so so sO*}",
        "v", CUDARESOLVE_JSON_VERSION,
        "findings", findings,
        "tree", nodes_json(doctor, doctor->trees),
        "unreadable", json_texts(doctor->arena, doctor->unreadable),
        "probe", doctor->probe);
    // clang-format on
}
