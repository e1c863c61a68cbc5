/* The tree of what will load, as text. */
#include "doctor/loading/loading.h"
#include "doctor/output/output.h"

static void write_children(struct buf *out, const struct report *report, const struct node *parent,
                           const char *indent)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct node *node = parent->children.items[i];
        bool last = i + 1 == parent->children.count;
        const char *inner = str_printf(out->arena, "%s%s", indent, last ? "    " : "|   ");
        buf_printf(out, "%s%s", indent, last ? "`-- " : "|-- ");
        output_add(out, "", node->name, "");
        output_add(out, " (", node->release, ")");
        output_add(out, " => ", node->path ? node->path : "not found", "");
        output_add(out, " [", via_text(report->facts, &node->found), "]");
        buf_add(out, node->at_run_time ? " [opened at run time]\n" : "\n");
        LIST_EACH (const char, hidden, node->hides)
            output_add(out, str_printf(out->arena, "%s  hides ", inner), hidden, "\n");
        write_children(out, report, node, inner);
    }
}

void output_trees(struct buf *out, const struct report *report)
{
    LIST_EACH (const struct node, tree, report->facts->loading->trees) {
        output_add(out, "\n", tree->name, "");
        output_add(out, " (", tree->release, ")");
        buf_add(out, "\n");
        write_children(out, report, tree, "");
    }
}
