#include "log/call.h"

#include "log/log.h"

const char call_step_words[CALL_STEPS][8] = {"start",   "query", "device",
                                             "context", "code",  "lookup"};

static const char *truth(bool holds)
{
    return holds ? "true" : "false";
}

static void add_surroundings(struct buf *line, const struct surroundings *here)
{
    buf_printf(line,
               ",\"surroundings\":{\"set_visible_devices\":%s,\"forked\":%s,\"asan\":%s,"
               "\"container\":%s,\"address_limit\":%lu,\"data_limit\":%lu,\"file_limit\":%lu",
               truth(here->set_visible_devices), truth(here->is_forked), truth(here->has_asan),
               truth(here->in_container), here->address_limit, here->data_limit, here->file_limit);
    event_add_field(line, "holder", here->holder);
    event_add_field(line, "module", here->module.text);
    event_add_texts(line, "uuids", here->uuids);
    buf_add(line, ",\"nodes\":{");
    LIST_EACH (const struct device_node, node, here->nodes)
        buf_printf(line, "%s\"%s\":\"%s\"", node == here->nodes.items[0] ? "" : ",", node->path,
                   surroundings_node_words[node->state]);
    buf_add(line, "}}");
}

const char *call_fields(struct arena *arena, const struct call_event *call)
{
    struct buf line = {.arena = arena};
    buf_printf(&line, ",\"step\":\"%s\",\"code\":%d", call_step_words[call->step], call->code);
    if (call->cuda)
        buf_printf(&line, ",\"cuda\":%d", call->cuda);
    if (call->step == CALL_CONTEXT || call->step == CALL_DEVICE)
        buf_printf(&line, ",\"device\":%d", call->device);
    LIST_EACH (const struct gpu, gpu, call->gpus) {
        buf_printf(&line, "%s{\"arch\":%d", gpu == call->gpus.items[0] ? ",\"gpus\":[" : ",",
                   gpu->arch);
        event_add_field(&line, "name", gpu->name);
        buf_add(&line, gpu == call->gpus.items[call->gpus.count - 1] ? "}]" : "}");
    }
    event_add_field(&line, "kernel", call->kernel);
    event_add_field(&line, "file", call->file);
    if (call->address)
        buf_printf(&line, ",\"address\":%lu", call->address);
    event_add_field(&line, "target", call->target);
    event_add_field(&line, "ptx_version", call->ptx_version);
    if (call->variables.count)
        event_add_texts(&line, "variables", call->variables);
    if (call->surroundings)
        add_surroundings(&line, call->surroundings);
    return buf_finish(&line);
}

void log_call(struct arena *arena, struct log *log, const struct call_event *call)
{
    bool is_miss = call->step == CALL_LOOKUP;
    struct buf reason = {.arena = arena};
    buf_printf(&reason, is_miss ? "the driver lacks it" : "it returned %d", call->code);
    if (call->kernel)
        buf_printf(&reason, " for the kernel %s", call->kernel);
    if (call->file)
        buf_printf(&reason, " in %s", call->file);
    struct event event = {EVENT_CALL,
                          is_miss      ? EVENT_MISSING
                          : call->code ? EVENT_FAILED
                                       : EVENT_KEEP,
                          call->function,
                          call->caller,
                          .path = log->settings->json ? call->driver : NULL,
                          .reason = buf_finish(&reason),
                          .more_fields = call_fields(arena, call)};
    /* A report needs the successes too, and a runtime asks for many functions that it does without.
     */
    bool is_news = !is_miss && (call->code || log->settings->json);
    if (log->settings->level >= (is_news ? LOG_CHANGES : LOG_CUDA))
        log_event(log, &event);
    event.path = call->driver;
    log_trace(log, &event);
}
