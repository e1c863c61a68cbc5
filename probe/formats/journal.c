#include "formats/journal.h"

#include "common/json.h"
#include "common/keyed.h"
#include "log/event.h"

static const char *kept_path(struct journal *journal, const json_t *record, const char *key)
{
    return path_tidy(journal->arena, json_keep_text(journal->arena, record, key));
}

/* A log has only the search path. A trace has every variable, and the objects. */
static struct process_record *recorded_process(struct journal *journal, const json_t *process)
{
    if (!json_is_object(process))
        return NULL;
    struct process_record *recorded = ARENA_NEW(journal->arena, struct process_record);
    const json_t *objects = json_object_get(process, "objects");
    *recorded = (struct process_record){json_keep_text(journal->arena, process, "executable"),
                                        json_keep_texts(journal->arena, process, "invoked_as"),
                                        json_keep_texts(journal->arena, process, "objects"),
                                        (unsigned)json_get_number(process, "python_options"),
                                        *journal->variables};
    for (enum variable i = 0; i < VARIABLE_COUNT; i++)
        if (i == VARIABLE_LD_LIBRARY_PATH || (objects && i != VARIABLE_LD_PRELOAD))
            recorded->variables.value[i] =
                json_keep_text(journal->arena, process, variable_rows[i].name);
    return recorded;
}

/* The first release logged only the word in "fault". */
static const struct reason *fault_of(struct journal *journal, const json_t *record)
{
    const json_t *cause = json_object_get(record, "cause");
    const char *name = json_get_text(cause, "code");
    enum reason_code code = 0;
    while (event_cause(code) && !(name ? str_equal(name, event_cause(code))
                                       : str_equal(json_get_text(record, "fault"),
                                                   event_fault(&(struct reason){.code = code}))))
        code++;
    if (!event_cause(code))
        return NULL;
    return REASON(journal->arena, code, release_parse(json_get_or_empty(cause, "has"), NULL),
                  release_parse(json_get_or_empty(cause, "wanted"), NULL),
                  json_get_text(cause, "other"),
                  .symbols = json_keep_texts(journal->arena, cause, "symbols"),
                  .major = (int)json_get_number(cause, "major"));
}

static struct journal_process *process_of(struct journal *journal, const json_t *record)
{
    struct arena *arena = journal->arena;
    /* A trace is of one machine, and only some of its records name the host. */
    struct journal_process *process =
        KEYED(arena, &journal->known, struct journal_process, "process %s\n%s\n%lld",
              json_get_or_empty(record, "job"),
              journal->keeps_all ? "" : json_get_or_empty(record, "host"),
              json_get_number(record, "pid"));
    if (!process->label)
        list_add(arena, &journal->processes, process);
    const char *program = json_get_text(record, "program");
    if (!process->label || (program && !str_equal(process->label->program, program)))
        process->label =
            ARENA_COPY(arena, ((struct process_label){json_keep_text(arena, record, "program"),
                                                      .rank = json_keep_text(arena, record, "rank"),
                                                      json_keep_text(arena, record, "job"),
                                                      (long)json_get_number(record, "pid")}));
    if (!process->label->host && *json_get_or_empty(record, "host"))
        process->label->host = json_keep_text(arena, record, "host");
    return process;
}

static struct journal_entry *entry_of(struct journal *journal, const json_t *record)
{
    struct arena *arena = journal->arena;
    const char *action = json_get_text(record, "action");
    struct journal_entry *entry =
        KEYED(arena, &journal->known, struct journal_entry, "entry %s\n%s\n%s\n%s\n%s\n%s\n%s\n%s",
              json_get_text(record, "event"), action, json_get_text(record, "name"),
              json_get_or_empty(record, "caller"), json_get_or_empty(record, "path"),
              json_get_or_empty(record, "found"), json_get_or_empty(record, "fault"),
              json_get_or_empty(record, "retracts"));
    if (entry->name)
        return entry;
    const char *caller = kept_path(journal, record, "caller");
    *entry = (struct journal_entry){
        kept_path(journal, record, "name"),
        caller ? caller : "",
        kept_path(journal, record, "path"),
        kept_path(journal, record, "found"),
        fault_of(journal, record),
        json_object_get(record, "cause") != NULL,
        json_keep_text(journal->arena, record, "reason"),
        catalogue_name(json_get_text(record, "name")),
        .needed = str_equal(json_get_text(record, "event"), "needed"),
        .loads_nothing = str_equal(json_get_text(record, "reason"), "RTLD_NOLOAD"),
        .certain = json_get_flag(record, "certain"),
        .repairable = str_glob_any("*redirect *block", action),
        .repaired = str_glob_any("redirect block", action),
        .recorded = recorded_process(journal, json_object_get(record, "process"))};
    return entry;
}

static struct journal_visit *visit(struct journal *journal, struct journal_process *process,
                                   struct journal_entry *entry)
{
    struct arena *arena = journal->arena;
    struct journal_visit *visit = KEYED(arena, &journal->known, struct journal_visit, "%p %p",
                                        (void *)process, (void *)entry);
    if (!visit->entry) {
        *visit = (struct journal_visit){entry, .first = process->loads, .label = process->label};
        list_add(arena, &process->visits, visit);
    }
    /* A load that fails again is logged without its dependencies. */
    LIST_EACH_OF (struct journal_visit, other,
                  visit->error && !entry->needed ? process->visits : (struct list){0})
        other->last =
            other->entry->needed && other->last == visit->last ? process->loads : other->last;
    visit->last = process->loads;
    visit->retracted = false;
    process->recorded =
        entry->recorded && entry->recorded->objects.count ? entry->recorded : process->recorded;
    return visit;
}

static void add_lookup(struct journal *journal, const json_t *record, bool needed)
{
    struct journal_process *process = process_of(journal, record);
    const char *name = path_tidy(journal->arena, json_get_text(record, "name"));
    const char *retracted = path_tidy(journal->arena, json_get_text(record, "retracts"));
    bool failed = str_equal(json_get_text(record, "action"), "failed");
    journal->lookups++;
    process->loads += !needed && !retracted;
    process->calls.ends_on_a_miss &= !catalogue_knows(name);
    process->latest = needed ? process->latest : NULL;
    LIST_EACH_OF (struct journal_visit, earlier, retracted ? process->visits : (struct list){0})
        earlier->retracted |= earlier->entry->repaired && str_equal(earlier->entry->name, name) &&
                              str_equal(earlier->entry->path, retracted);
    if (!catalogue_knows(name) && !failed &&
        (needed ? !json_get_text(record, "fault") : !journal->keeps_all))
        return;
    struct journal_visit *made = visit(journal, process, entry_of(journal, record));
    made->error = failed && !made->error ? "" : made->error;
    process->latest = needed ? process->latest : made;
}

/* Each rank of a job has the same calls, and one copy of those is enough. */
static void add_call(struct journal *journal, const json_t *record)
{
    static const char *const own[] = {"pid", "host", "rank", "time", "user", "job"};
    struct journal_process *process = process_of(journal, record);
    struct call_history *history = &process->calls;
    history->label = process->label;
    json_t *common = json_deep_copy(record);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        json_object_del(common, own[i]);
    char *key = json_dumps(common, 0);
    struct call_event *call =
        KEYED(journal->arena, &journal->known, struct call_event, "call %s", key ? key : "");
    if (!call->function)
        *call = *call_read(journal->arena, record);
    free(key);
    json_decref(common);
    history->program =
        history->program ? history->program : json_keep_text(journal->arena, record, "program");
    call_history_add(journal->arena, history, call);
}

static void add_started(struct journal *journal, const json_t *record)
{
    struct arena *arena = journal->arena;
    const json_t *process = json_object_get(record, "process");
    struct list arguments = json_keep_texts(arena, record, "arguments");
    struct started_program *program =
        KEYED(arena, &journal->known, struct started_program, "started %s\n%s\n%s",
              json_get_text(record, "name"), json_get_or_empty(process, "LD_LIBRARY_PATH"),
              str_join(arena, arguments, " ", SIZE_MAX));
    if (!process || program->path)
        return;
    *program = (struct started_program){kept_path(journal, record, "name"),
                                        recorded_process(journal, process), arguments};
    list_add(arena, &journal->started, program);
}

static void add_failed(struct journal *journal, const json_t *record)
{
    struct arena *arena = journal->arena;
    const char *name = path_base(json_get_text(record, "name"));
    int status = (int)json_get_number(record, "status");
    if (table_first_time(arena, &journal->known, str_printf(arena, "failed %d %s", status, name)))
        LIST_ADD_COPY(arena, &journal->failed,
                      (struct failed_child){str_copy(arena, name), status});
}

struct list journal_failed_children(const struct journal *journal, const char *command)
{
    struct table started = {0};
    struct list failed = {0};
    LIST_EACH (const struct started_program, program, journal->started)
        table_first_time(journal->arena, &started, path_base(program->path));
    LIST_EACH (const struct failed_child, child, journal->failed)
        if (child->status ? !str_equal(child->name, path_base(command))
                          : !table_get(&started, child->name))
            list_add(journal->arena, &failed, child);
    return failed;
}

bool journal_add(void *context, const json_t *record)
{
    struct journal *journal = context;
    const char *event = json_get_text(record, "event");
    const char *name = json_get_text(record, "name");
    const char *reason = json_get_text(record, "reason");
    if (str_equal(event, "call")) {
        add_call(journal, record);
    } else if (str_equal(event, "exec") && name) {
        (json_object_get(record, "status") ? add_failed : add_started)(journal, record);
    } else if (str_equal(event, "unwatched") && name && reason) {
        /* ldd tries the loader of each class in turn. */
        if (str_equal(path_base(name), "ld-linux.so.2"))
            return true;
        bool is_loss = json_get_flag(record, "certain");
        list_add_unique(journal->arena, is_loss ? &journal->losses : &journal->unwatched,
                        str_printf(journal->arena,
                                   is_loss ? "calls of %s were missed: %s" : "what %s did, as %s",
                                   path_base(name), reason));
    } else if (str_equal(event, "dlerror") && reason) {
        struct journal_visit *latest = process_of(journal, record)->latest;
        if (latest && (latest->error ? !*latest->error : !strstr(reason, "undefined symbol")))
            latest->error = str_copy(journal->arena, reason);
        else if (latest && !latest->unbound)
            latest->unbound = str_copy(journal->arena, reason);
    } else if (str_glob_any("dlopen dlmopen needed", event) && name &&
               json_get_text(record, "action")) {
        add_lookup(journal, record, str_equal(event, "needed"));
    }
    return true;
}
