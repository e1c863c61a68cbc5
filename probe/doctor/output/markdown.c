/* The report for a bug tracker. All that came from users or their files stands in code blocks,
 * where it stays text. */
#include "doctor/output/output.h"

#include "base/version.h"
#include "doctor/output/overview.h"

static const char *without_home(const struct report *report, const char *text)
{
    const char *home = facts_variable(report->facts, "HOME");
    size_t length = home && *home == '/' ? strlen(home) - str_ends(home, "/") : 0;
    struct buf out = {.arena = report->arena};
    for (const char *at = text; *at;) {
        bool is_home = length > 1 && strncmp(at, home, length) == 0 && !str_is_word(at[length]) &&
                       !(at[length] == '-' || (at[length] == '.' && str_is_word(at[length + 1])));
        buf_add_bytes(&out, is_home ? "~" : at, 1);
        at += is_home ? length : 1;
    }
    return buf_finish(&out);
}

static void write_block(struct buf *out, const struct report *report, const char *text)
{
    const char *fence = "```";
    while (strstr(text, fence))
        fence = str_printf(out->arena, "%s%s", fence, fence);
    buf_printf(out, "%stext\n%s%s\n", fence, without_home(report, text), fence);
}

const char *output_markdown(const struct report *report, const char *text, const char *details)
{
    struct platform_versions versions = overview_versions(report->facts);
    struct buf table = {.arena = report->arena};
    struct buf out = {.arena = report->arena};
    buf_add(&table, "cudaresolve  " CUDARESOLVE_VERSION "\n");
    output_add(&table, "System       ", versions.system, "\n");
    output_add(&table, "glibc        ", versions.glibc, "\n");
    output_add(&table, "Python       ", versions.python ? versions.python : "none seen", "\n");
    buf_add(&out, "### cudaresolve report\n\n");
    write_block(&out, report, text);
    buf_add(&out, "\n");
    write_block(&out, report, buf_finish(&table));
    if (details) {
        buf_add(&out, "\n<details><summary>Libraries and all the evidence</summary>\n\n");
        write_block(&out, report, details);
        buf_add(&out, "\n</details>\n");
    }
    return buf_finish(&out);
}
