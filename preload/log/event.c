#include "log/event.h"

#include "base/path.h"
#include "base/sys.h"
#include "base/version.h"

#include <time.h>

enum {
    CANDIDATES_SHOWN = 12
};

static const char actions[][12] = {
    [ACTION_KEEP] = "keep",   [ACTION_MISSING] = "missing", [ACTION_REDIRECT] = "redirect",
    [ACTION_BLOCK] = "block", [ACTION_FAILED] = "failed",
};

static const char faults[][20] = {
    [FAULT_MISSING] = "missing",
    [FAULT_STUB] = "stub",
    [FAULT_BUILTINS] = "builtins",
    [FAULT_FAMILY] = "family",
    [FAULT_SYMBOLS] = "symbols",
    [FAULT_DRIVER] = "driver",
    [FAULT_SCRIPT] = "linker-script",
    [FAULT_UNLOADABLE] = "unloadable",
    [FAULT_RULE] = "rule",
};

static void add_text(struct buf *line, const char *before, const char *text)
{
    if (text) {
        buf_add(line, before);
        buf_add_printable(line, text);
    }
}

static void add_outcome(struct buf *line, const struct event *event)
{
    const struct decision *decision = event->decision;
    switch (decision->action) {
    case ACTION_REDIRECT:
        add_text(line, event->observing ? " would be -> " : " -> ", decision->path);
        break;
    case ACTION_BLOCK:
        buf_add(line, event->observing ? " would be blocked" : " blocked");
        break;
    case ACTION_MISSING:
        buf_add(line, " not found");
        break;
    case ACTION_FAILED:
        buf_add(line, " failed");
        break;
    case ACTION_KEEP:
        if (!str_equal(decision->path, decision->name) || decision->fault)
            add_text(line, decision->fault ? " left as " : " = ", decision->path);
        break;
    }
}

void event_as_text(struct buf *line, const struct event *event)
{
    const struct decision *decision = event->decision;
    bool lookup = str_glob_any("dlopen dlmopen needed", event->kind);
    buf_add(line, "cudaresolve: ");
    if (!decision->name) {
        add_text(line, str_equal(event->kind, "dlerror") ? "dlerror: " : "", decision->reason);
        buf_add(line, "\n");
        return;
    }
    if (!lookup || !(decision_changes(decision) || decision->certain))
        buf_printf(line, "%s ", event->kind);
    buf_add_printable(line, decision->name);
    add_outcome(line, event);
    add_text(line, decision->needed ? " (needed by " : " (wanted by ",
             decision->caller && *decision->caller ? path_base(decision->caller) : "the host");
    add_text(line, "; ", decision->reason ? decision->reason : decision->via);
    buf_add(line, event->predicted && !decision->certain ? "; predicted)\n" : ")\n");
    for (size_t i = 0; event->candidates && i < decision->rejected.count; i++) {
        const struct rejection *rejection = decision->rejected.items[i];
        if (i == CANDIDATES_SHOWN) {
            buf_printf(line, "cudaresolve:   and %zu more\n", decision->rejected.count - i);
            break;
        }
        add_text(line, "cudaresolve:   rejected ", rejection->path);
        add_text(line, ": ", rejection->why);
        buf_add(line, "\n");
    }
}

static void add_optional_field(struct buf *line, const char *key, const char *value)
{
    if (value && *value)
        buf_add_json_field(line, ",", key, value);
}

static void add_candidates(struct buf *line, struct list rejected)
{
    buf_printf(line, ",\"rejected\":%zu,\"candidates\":[", rejected.count);
    for (size_t i = 0; i < rejected.count && i < CANDIDATES_SHOWN; i++) {
        const struct rejection *rejection = rejected.items[i];
        buf_add(line, i ? ",{\"path\":" : "{\"path\":");
        buf_add_json(line, rejection->path);
        buf_add_json_field(line, ",", "reason", rejection->why);
        buf_add(line, "}");
    }
    buf_add(line, "]");
}

void event_as_json(struct buf *line, const struct event *event, const struct event_source *source)
{
    const struct decision *decision = event->decision;
    struct timespec now = {0};
    sys_call(SYS_clock_gettime, CLOCK_REALTIME, (long)&now, 0, 0);
    buf_printf(line, "{\"v\":%d", CUDARESOLVE_JSON_VERSION);
    buf_add_json_field(line, ",", "event", event->kind);
    buf_add_json_field(line, ",", "name", decision->name);
    buf_add_json_field(line, ",", "caller", decision->caller);
    buf_printf(line, ",\"action\":\"%s%s\"",
               event->observing && decision_changes(decision) ? "would-" : "",
               actions[decision->action]);
    buf_add_json_field(line, ",", "path", decision->path);
    buf_add_json_field(line, ",", "reason", decision->reason ? decision->reason : decision->via);
    add_optional_field(line, "release", decision->release);
    add_optional_field(line, "found", decision->found);
    add_optional_field(line, "via", decision->via);
    add_optional_field(line, "fault", faults[decision->fault]);
    buf_printf(line, ",\"certain\":%s,\"predicted\":%s", decision->certain ? "true" : "false",
               event->predicted ? "true" : "false");
    if (event->candidates && decision->rejected.count)
        add_candidates(line, decision->rejected);
    buf_printf(line, ",\"pid\":%ld", source->pid);
    buf_add_json_field(line, ",", "host", source->host);
    add_optional_field(line, "rank", source->rank);
    add_optional_field(line, "program", source->program);
    buf_printf(line, ",\"time\":%ld.%06ld}\n", (long)now.tv_sec, now.tv_nsec / 1000);
}
