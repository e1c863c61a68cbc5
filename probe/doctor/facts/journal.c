#include "doctor/facts/journal.h"

#include "log/event.h"

static const char *text_of(const json_t *record, const char *key)
{
    return json_string_value(json_object_get(record, key));
}

static const char *kept(struct journal *journal, const json_t *record, const char *key)
{
    const char *text = text_of(record, key);
    return text ? str_copy(journal->arena, text) : NULL;
}

static const char *kept_path(struct journal *journal, const json_t *record, const char *key)
{
    return path_tidy(journal->arena, kept(journal, record, key));
}

static struct list paths_of(struct arena *arena, const json_t *array)
{
    struct list paths = {0};
    const json_t *path;
    size_t i;
    json_array_foreach (array, i, path)
        if (json_is_string(path))
            list_add(arena, &paths, str_copy(arena, json_string_value(path)));
    return paths;
}

/* A log has only the search path. A trace has every variable, and the objects. */
static struct process_record *recorded_process(struct journal *journal, const json_t *process)
{
    if (!json_is_object(process))
        return NULL;
    struct process_record *recorded = ARENA_NEW(journal->arena, struct process_record);
    const json_t *objects = json_object_get(process, "objects");
    *recorded = (struct process_record){
        kept(journal, process, "executable"),
        paths_of(journal->arena, json_object_get(process, "invoked_as")),
        paths_of(journal->arena, objects),
        (unsigned)json_integer_value(json_object_get(process, "python_options")),
        *journal->variables};
    for (enum variable i = 0; i < VARIABLE_COUNT; i++)
        if (i == VARIABLE_LD_LIBRARY_PATH || (objects && i != VARIABLE_LD_PRELOAD))
            recorded->variables.value[i] = kept(journal, process, variable_rows[i].name);
    return recorded;
}

/* The first release logged only the word in "fault". */
static const struct reason *fault_of(struct journal *journal, const json_t *record)
{
    const json_t *cause = json_object_get(record, "cause");
    const char *has = text_of(cause, "has");
    const char *wanted = text_of(cause, "wanted");
    enum reason_code code;
    if (!event_fault_code(text_of(cause, "code"), text_of(record, "fault"), &code))
        return NULL;
    return REASON(journal->arena, code, release_parse(has ? has : "", NULL),
                  release_parse(wanted ? wanted : "", NULL), text_of(cause, "other"),
                  .symbols = paths_of(journal->arena, json_object_get(cause, "symbols")),
                  .major = (int)json_integer_value(json_object_get(cause, "major")));
}

/* `keys` names the fields that make the key. */
static const char *key_of(struct journal *journal, const json_t *record, const char *const *keys)
{
    journal->key.arena = journal->arena;
    journal->key.length = 0;
    for (; *keys; keys++)
        buf_printf(&journal->key, "%s\n", text_of(record, *keys) ? text_of(record, *keys) : "");
    return buf_finish(&journal->key);
}

static struct journal_process *process_of(struct journal *journal, const json_t *record)
{
    struct arena *arena = journal->arena;
    key_of(journal, record, (const char *const[]){"host", NULL});
    buf_printf(&journal->key, "%lld", json_integer_value(json_object_get(record, "pid")));
    struct journal_process *process = table_get(&journal->process_keys, buf_finish(&journal->key));
    if (!process) {
        process = ARENA_NEW(arena, struct journal_process);
        table_put(arena, &journal->process_keys, journal->key.text, process);
        list_add(arena, &journal->processes, process);
    }
    return process;
}

static struct journal_entry *entry_of(struct journal *journal, const json_t *record)
{
    struct arena *arena = journal->arena;
    const char *key = key_of(journal, record,
                             (const char *const[]){"event", "action", "name", "caller", "path",
                                                   "found", "fault", "retracts", NULL});
    struct journal_entry *entry = table_get(&journal->entry_keys, key);
    if (entry)
        return entry;
    const char *action = text_of(record, "action");
    const char *caller = kept_path(journal, record, "caller");
    entry = ARENA_NEW(arena, struct journal_entry);
    *entry = (struct journal_entry){
        kept_path(journal, record, "name"),
        caller ? caller : "",
        kept_path(journal, record, "path"),
        kept_path(journal, record, "found"),
        fault_of(journal, record),
        json_object_get(record, "cause") != NULL,
        kept(journal, record, "reason"),
        catalogue_name(text_of(record, "name")),
        .needed = str_equal(text_of(record, "event"), "needed"),
        .certain = json_is_true(json_object_get(record, "certain")),
        .repairable = str_glob_any("*redirect *block", action),
        .repaired = str_glob_any("redirect block", action),
        .recorded = recorded_process(journal, json_object_get(record, "process"))};
    table_put(arena, &journal->entry_keys, key, entry);
    return entry;
}

static struct journal_visit *visit(struct journal *journal, struct journal_process *process,
                                   struct journal_entry *entry)
{
    struct arena *arena = journal->arena;
    journal->key.length = 0;
    buf_printf(&journal->key, "%p %p", (void *)process, (void *)entry);
    struct journal_visit *visit = table_get(&journal->visit_keys, buf_finish(&journal->key));
    if (!visit) {
        visit = ARENA_NEW(arena, struct journal_visit);
        *visit = (struct journal_visit){entry, .first = process->loads};
        table_put(arena, &journal->visit_keys, journal->key.text, visit);
        list_add(arena, &process->visits, visit);
    }
    visit->last = process->loads;
    visit->retracted = false;
    process->recorded =
        entry->recorded && entry->recorded->objects.count ? entry->recorded : process->recorded;
    return visit;
}

static void add_lookup(struct journal *journal, const json_t *record, bool needed)
{
    struct journal_process *process = process_of(journal, record);
    const char *name = path_tidy(journal->arena, text_of(record, "name"));
    const char *retracted = path_tidy(journal->arena, text_of(record, "retracts"));
    bool failed = str_equal(text_of(record, "action"), "failed");
    journal->lookups++;
    process->loads += !needed && !retracted;
    process->latest = needed ? process->latest : NULL;
    LIST_EACH (struct journal_visit, earlier, process->visits) {
        if (!retracted)
            break;
        earlier->retracted |= earlier->entry->repaired && str_equal(earlier->entry->name, name) &&
                              str_equal(earlier->entry->path, retracted);
    }
    if (!catalogue_knows(name) && !failed && !(needed && text_of(record, "fault")))
        return;
    struct journal_visit *made = visit(journal, process, entry_of(journal, record));
    made->error = failed && !made->error ? "" : made->error;
    process->latest = needed ? process->latest : made;
}

bool journal_add(void *journal, const json_t *record)
{
    const char *event = text_of(record, "event");
    if (str_equal(event, "dlerror") && text_of(record, "reason")) {
        struct journal_visit *latest = process_of(journal, record)->latest;
        bool is_of_the_load = latest && !strstr(text_of(record, "reason"), "undefined symbol");
        if (latest && (latest->error ? !*latest->error : is_of_the_load))
            latest->error = kept(journal, record, "reason");
    } else if (event && text_of(record, "name") && text_of(record, "action") &&
               str_glob_any("dlopen dlmopen needed", event)) {
        add_lookup(journal, record, str_equal(event, "needed"));
    }
    return event;
}
