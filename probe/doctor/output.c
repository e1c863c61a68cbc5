#include "doctor/output.h"

#include "base/version.h"

static const char *const severities[] = {"error", "warning", "note"};
static const char *const colours[] = {"\033[1;31m", "\033[1;33m", "\033[1;36m"};

static const struct {
    const char *key, *sentence;
} remedies[] = {
    [REMEDY_NONE] = {NULL, "libcudaresolve.so does not repair this."},
    [REMEDY_PRELOAD] = {"preload", "libcudaresolve.so repairs this"},
    [REMEDY_RUN] = {"run", "`cudaresolve run` repairs this; LD_PRELOAD alone comes too late"},
};

static void add_text(struct buf *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    buf_add(out, before);
    buf_add_printable(out, text);
    buf_add(out, after);
}

static void write_children(struct buf *out, const struct node *parent, const char *indent)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct node *node = parent->children.items[i];
        bool last = i + 1 == parent->children.count;
        const char *inner = str_printf(out->arena, "%s%s", indent, last ? "    " : "|   ");
        buf_printf(out, "%s%s", indent, last ? "`-- " : "|-- ");
        add_text(out, "", node->name, "");
        add_text(out, " (", node->release, ")");
        add_text(out, " => ", node->path ? node->path : "not found", "");
        add_text(out, " [", node->via, "]");
        buf_add(out, node->at_run_time ? " [opened at run time]\n" : "\n");
        LIST_EACH (const char, hidden, node->hides)
            add_text(out, str_printf(out->arena, "%s  hides ", inner), hidden, "\n");
        write_children(out, node, inner);
    }
}

static void write_finding(struct buf *out, const struct finding *finding, bool colour)
{
    buf_printf(out, "%s%s%s [%s]", colour ? colours[finding->severity] : "",
               severities[finding->severity], colour ? "\033[0m" : "", finding->id);
    add_text(out, " ", finding->message, "\n");
    LIST_EACH (const char, line, finding->evidence)
        add_text(out, "  - ", line, "\n");
    buf_printf(out, "  %s", remedies[finding->remedy].sentence);
    add_text(out, ", with ", finding->repair, "");
    buf_add(out, finding->remedy ? ".\n" : "\n");
    struct list lines = str_split(out->arena, finding->fix, "\n");
    buf_add(out, lines.count ? "  Fix:\n" : "");
    LIST_EACH (const char, line, lines)
        add_text(out, "    ", line, "\n");
    buf_add(out, "\n");
}

const char *output_text(const struct doctor *doctor, bool colour)
{
    struct buf out = {.arena = doctor->arena};
    LIST_EACH (const struct node, tree, doctor->trees) {
        add_text(&out, colour ? "\033[1m" : "", tree->name, colour ? "\033[0m" : "");
        add_text(&out, " (", tree->release, ")");
        buf_add(&out, "\n");
        write_children(&out, tree, "");
        buf_add(&out, "\n");
    }
    if (doctor->probe_text)
        buf_printf(&out, "%s\n", doctor->probe_text);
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

static void add_strings(struct buf *out, const char *key, struct list strings)
{
    buf_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < strings.count; i++) {
        buf_add(out, i ? "," : "");
        buf_add_json(out, strings.items[i]);
    }
    buf_add(out, "]");
}

static void add_nodes(struct buf *out, const char *key, struct list nodes)
{
    buf_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < nodes.count; i++) {
        const struct node *node = nodes.items[i];
        buf_add_json_field(out, i ? ",{" : "{", "name", node->name);
        buf_add_json_field(out, ",", "path", node->path);
        buf_add_json_field(out, ",", "release", node->release);
        buf_add_json_field(out, ",", "via", node->via);
        buf_printf(out, ",\"run_time\":%s", node->at_run_time ? "true" : "false");
        add_strings(out, "hides", node->hides);
        add_nodes(out, "children", node->children);
        buf_add(out, "}");
    }
    buf_add(out, "]");
}

const char *output_json(const struct doctor *doctor)
{
    struct buf out = {.arena = doctor->arena};
    buf_printf(&out, "{\"v\":%d,\"findings\":[", CUDARESOLVE_JSON_VERSION);
    for (size_t i = 0; i < doctor->findings.count; i++) {
        const struct finding *finding = doctor->findings.items[i];
        buf_add_json_field(&out, i ? ",{" : "{", "id", finding->id);
        buf_add_json_field(&out, ",", "severity", severities[finding->severity]);
        buf_add_json_field(&out, ",", "message", finding->message);
        add_strings(&out, "evidence", finding->evidence);
        buf_add_json_field(&out, ",", "fix", finding->fix ? finding->fix : "");
        buf_printf(&out, ",\"repairable\":%s", finding->remedy ? "true" : "false");
        buf_add_json_field(&out, ",", "repaired_by", remedies[finding->remedy].key);
        buf_add_json_field(&out, ",", "library", finding->library);
        buf_add_json_field(&out, ",", "repair", finding->repair);
        buf_add(&out, "}");
    }
    buf_add(&out, "]");
    add_nodes(&out, "tree", doctor->trees);
    add_strings(&out, "unreadable", doctor->unreadable);
    if (doctor->probe_json)
        buf_printf(&out, ",\"probe\":%s", doctor->probe_json);
    buf_add(&out, "}\n");
    return buf_finish(&out);
}
