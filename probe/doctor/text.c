/* The examination as text. */
#include "doctor/output.h"

static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};

static const char *const repairers[] = {
    [REPAIRER_NONE] = "libcudaresolve.so does not repair this.",
    [REPAIRER_PRELOAD] = "libcudaresolve.so repairs this",
    [REPAIRER_RUN] = "LD_PRELOAD alone comes too late; `cudaresolve run` repairs this",
};

static void add_text(struct buf *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    buf_add(out, before);
    buf_add_printable(out, text);
    buf_add(out, after);
}

static void write_children(struct buf *out, const struct doctor *doctor, const struct node *parent,
                           const char *indent)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct node *node = parent->children.items[i];
        bool last = i + 1 == parent->children.count;
        const char *inner = str_printf(out->arena, "%s%s", indent, last ? "    " : "|   ");
        buf_printf(out, "%s%s", indent, last ? "`-- " : "|-- ");
        add_text(out, "", node->name, "");
        add_text(out, " (", node->release, ")");
        add_text(out, " => ", node->path ? node->path : "not found", "");
        add_text(out, " [", doctor_via(doctor, &node->found), "]");
        buf_add(out, node->at_run_time ? " [opened at run time]\n" : "\n");
        LIST_EACH (const char, hidden, node->hides)
            add_text(out, str_printf(out->arena, "%s  hides ", inner), hidden, "\n");
        write_children(out, doctor, node, inner);
    }
}

static void write_finding(struct buf *out, const struct finding *finding, bool colour)
{
    buf_printf(out, "%s%s%s [%s]", colour ? colours[finding->severity] : "",
               finding_severity(finding), colour ? "\033[0m" : "", finding_id(finding));
    add_text(out, " ", finding->message, "\n");
    LIST_EACH (const char, line, finding->evidence)
        add_text(out, "  - ", line, "\n");
    buf_printf(out, "  %s", repairers[finding->repairer]);
    add_text(out, ", with ", finding->repair, "");
    buf_add(out, finding->repairer ? ".\n" : "\n");
    struct list lines = str_split(out->arena, fix_script(out->arena, finding->fixes), "\n");
    buf_add(out, lines.count ? "  Fix:\n" : "");
    LIST_EACH (const char, line, lines)
        add_text(out, "    ", line, "\n");
    buf_add(out, "\n");
}

static void write_probe(struct buf *out, const json_t *result)
{
    const json_t *stage;
    size_t i;
    buf_add(out, "The probe, without the preload\n");
    json_array_foreach (json_object_get(result, "stages"), i, stage) {
        add_text(out, "  ", json_string_value(json_object_get(stage, "status")), "");
        add_text(out, " ", json_string_value(json_object_get(stage, "name")), "");
        add_text(out, ": ", json_string_value(json_object_get(stage, "detail")), "");
        buf_add(out, "\n");
    }
    buf_add(out, "\n");
}

const char *output_text(const struct doctor *doctor, bool colour)
{
    struct buf out = {.arena = doctor->arena};
    LIST_EACH (const struct node, tree, doctor->trees) {
        add_text(&out, colour ? "\033[1m" : "", tree->name, colour ? "\033[0m" : "");
        add_text(&out, " (", tree->release, ")");
        buf_add(&out, "\n");
        write_children(&out, doctor, tree, "");
        buf_add(&out, "\n");
    }
    if (doctor->probe)
        write_probe(&out, doctor->probe);
    for (enum severity severity = 0; severity <= SEVERITY_NOTE; severity++)
        LIST_EACH (const struct finding, finding, doctor->findings)
            if (finding->severity == severity)
                write_finding(&out, finding, colour);
    if (!doctor->trees.count && !doctor->findings.count)
        buf_add(&out, "No CUDA library would be loaded.\n");
    buf_printf(&out, "Errors: %zu. Warnings: %zu. Notes: %zu.\n",
               doctor_count(doctor, SEVERITY_ERROR), doctor_count(doctor, SEVERITY_WARNING),
               doctor_count(doctor, SEVERITY_NOTE));
    return buf_finish(&out);
}
