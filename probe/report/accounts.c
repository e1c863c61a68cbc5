#include "report/accounts.h"

#include "base/path.h"
#include "common/format.h"
#include "common/json.h"
#include "cuda/catalogue.h"
#include "formats/hostlist.h"

#define TELLING_LIBRARIES "libcuda libcudart libnvrtc libcublas libcudnn libnccl libnvinfer"

struct entry {
    const char *name;
    const char *what; /* a fault, or a release */
    bool is_fault, is_repaired;
    size_t processes;
};

struct account {
    const char *name;
    size_t jobs, processes, open_faults;
    struct list entries;
    struct list hosts; /* the names of those that are alike, once they are merged */
};

/* A process that asked for libcuda in vain. */
struct driver_miss {
    struct entry *entry;
    const char *job_key, *host_key; /* in the accounts' table if the job, or its host, got one */
};

static const char *text_of(const json_t *record, const char *key)
{
    return json_get_text(record, key) ? json_get_text(record, key) : "";
}

/* True the first time that the thing is counted for the record's job or, with `by_process`, its
 * process. */
static bool is_new_to(struct accounts *accounts, const void *thing, const json_t *record,
                      bool by_process)
{
    accounts->key.length = 0;
    buf_printf(&accounts->key, "%p %s %s %lld", thing, text_of(record, "job"),
               by_process ? text_of(record, "host") : "",
               by_process ? json_get_number(record, "pid") : -1);
    return table_first_time(accounts->arena, &accounts->known, buf_finish(&accounts->key));
}

static struct entry *count(struct accounts *accounts, struct account *account, const json_t *record,
                           struct entry model)
{
    struct arena *arena = accounts->arena;
    accounts->key.length = 0;
    buf_printf(&accounts->key, "%p\n%s\n%s\n%d", (void *)account, model.name, model.what,
               model.is_repaired);
    struct entry *entry = table_get(&accounts->known, buf_finish(&accounts->key));
    if (!entry) {
        entry = ARENA_COPY(arena,
                           ((struct entry){str_copy(arena, model.name), str_copy(arena, model.what),
                                           model.is_fault, model.is_repaired, 0}));
        table_put(arena, &accounts->known, accounts->key.text, entry);
        list_add(arena, &account->entries, entry);
    }
    bool is_new = is_new_to(accounts, entry, record, true);
    entry->processes += is_new;
    return is_new ? entry : NULL;
}

/* The struct entry of a process's misses of one library; once it has that, only the accounts. */
static struct list *probes_of(struct accounts *accounts, const json_t *record, const char *stem)
{
    accounts->key.length = 0;
    buf_printf(&accounts->key, "%s %s %s %lld", stem, text_of(record, "job"),
               text_of(record, "host"), json_get_number(record, "pid"));
    if (!table_get(&accounts->known, buf_finish(&accounts->key)))
        table_put(accounts->arena, &accounts->known, accounts->key.text,
                  ARENA_NEW(accounts->arena, struct list));
    return table_get(&accounts->known, accounts->key.text);
}

/* Having no driver is a fault only where the other hosts of the job have one, which the rest of the
 * logs may yet show. `miss` is NULL if the process got libcuda. */
static void add_driver(struct accounts *accounts, const json_t *record, struct entry *miss)
{
    struct arena *arena = accounts->arena;
    const char *job = str_printf(arena, "driver\n%s", text_of(record, "job"));
    const char *host = str_printf(arena, "%s\n%s", job, text_of(record, "host"));
    if (miss) {
        LIST_ADD_COPY(arena, &accounts->driver_misses, ((struct driver_miss){miss, job, host}));
        return;
    }
    table_first_time(arena, &accounts->known, job);
    table_first_time(arena, &accounts->known, host);
}

/* Programs also test for what there is. So a miss counts if it had to succeed, or if it is of a
 * library of the toolkit's that the process never gets. */
static void add_lookup(struct accounts *accounts, struct account *account, const json_t *record)
{
    const char *name = path_base(text_of(record, "name"));
    const char *action = text_of(record, "action");
    struct libname library = catalogue_name(name);
    bool is_repaired = str_glob_any("redirect block", action);
    bool is_certain = json_is_true(json_object_get(record, "certain")) ||
                      str_equal(action, "failed") || str_after(action, "would-");
    const char *fault = json_get_text(record, "fault") ? json_get_text(record, "fault")
                        : str_equal(action, "failed")  ? "unloadable"
                                                       : NULL;
    struct list *probes = library.row ? probes_of(accounts, record, library.stem) : NULL;
    bool is_jobs_driver = str_equal(library.stem, "libcuda") && *text_of(record, "job");
    struct entry *miss;
    if (fault && (is_repaired || is_certain))
        count(accounts, account, record,
              (struct entry){name, fault, true, .is_repaired = is_repaired});
    else if (fault && probes && library.version.count && !list_has(*probes, accounts) &&
             !catalogue_is(&library, ROW_ADD_ON | ROW_OPTIONAL | ROW_DRIVER))
        list_extend(accounts->arena, probes,
                    list_of(accounts->arena, count(accounts, account, record,
                                                   (struct entry){name, fault, .is_fault = true})));
    else if (fault && is_jobs_driver &&
             (miss =
                  count(accounts, account, record, (struct entry){name, fault, .is_fault = true})))
        add_driver(accounts, record, miss);
    if (probes && (!fault || is_repaired) && json_get_text(record, "path") &&
        !list_has(*probes, accounts)) {
        if (is_jobs_driver)
            add_driver(accounts, record, NULL);
        LIST_EACH (struct entry, entry, *probes)
            entry->processes--;
        *probes = list_of(accounts->arena, accounts);
    }
    const char *release =
        json_get_text(record, "release") ? json_get_text(record, "release") : library.version.text;
    if (*release && json_get_text(record, "path") && (!fault || is_repaired) &&
        str_glob_any(TELLING_LIBRARIES, library.stem))
        count(accounts, account, record, (struct entry){library.stem, .what = release});
}

void accounts_add(struct accounts *accounts, const json_t *record)
{
    struct arena *arena = accounts->key.arena = accounts->arena;
    const char *event = text_of(record, "event");
    const char *name = text_of(record, accounts->field);
    char code[32];
    accounts->key.length = 0;
    buf_printf(&accounts->key, "\n%s", name);
    struct account *account = table_get(&accounts->known, buf_finish(&accounts->key));
    if (!account) {
        account = ARENA_COPY(arena, ((struct account){.name = str_copy(arena, name)}));
        table_put(arena, &accounts->known, accounts->key.text, account);
        list_add(arena, &accounts->all, account);
    }
    account->jobs += *text_of(record, "job") && is_new_to(accounts, account, record, false);
    account->processes += is_new_to(accounts, account, record, true);
    snprintf(code, sizeof code, "error %lld", json_get_number(record, "code"));
    if (str_glob_any("dlopen dlmopen needed", event))
        add_lookup(accounts, account, record);
    else if (str_equal(event, "call") && json_get_number(record, "code") &&
             !str_equal(text_of(record, "step"), "lookup"))
        count(accounts, account, record,
              (struct entry){text_of(record, "name"), code, .is_fault = true});
    else if (str_equal(event, "probe") && !json_is_true(json_object_get(record, "passed")))
        count(accounts, account, record,
              (struct entry){"cudaresolve-probe", text_of(record, "id"), .is_fault = true});
}

static int gravest_first(const void *a, const void *b)
{
    const struct account *x = a, *y = b;
    return !x->open_faults != !y->open_faults ? (x->open_faults ? -1 : 1)
                                              : strverscmp(x->name, y->name);
}

bool accounts_finish(struct accounts *accounts)
{
    bool has_open_fault = false;
    LIST_EACH (const struct driver_miss, miss, accounts->driver_misses)
        miss->entry->processes -= !table_get(&accounts->known, miss->job_key) ||
                                  table_get(&accounts->known, miss->host_key);
    LIST_EACH (struct account, account, accounts->all) {
        size_t kept = 0;
        LIST_EACH (struct entry, entry, account->entries) {
            account->entries.items[kept] = entry;
            kept += entry->processes > 0;
            account->open_faults += entry->processes && entry->is_fault && !entry->is_repaired;
        }
        account->entries.count = kept;
        has_open_fault |= account->open_faults > 0;
    }
    list_sort(accounts->all, gravest_first);
    return has_open_fault;
}

static int by_name_and_kind(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    int order = strverscmp(x->name, y->name);
    order = order ? order : strverscmp(x->what, y->what);
    return order ? order : x->is_repaired - y->is_repaired;
}

/* Sorts the entries. Accounts with the same key differ only in their counts. */
static const char *likeness_of(struct arena *arena, const struct account *account)
{
    struct buf key = {.arena = arena};
    list_sort(account->entries, by_name_and_kind);
    buf_add(&key, *account->name ? "named\n" : "");
    LIST_EACH (const struct entry, entry, account->entries)
        buf_printf(&key, "%s\n%s\n%d\n", entry->name, entry->what, entry->is_repaired);
    return buf_finish(&key);
}

/* One account for the hosts that met the same faults with the same releases. The counts of the
 * first are changed for that. */
static struct list alike_merged(struct accounts *accounts)
{
    struct arena *arena = accounts->arena;
    struct list merged = {0};
    struct table by_likeness = {0};
    LIST_EACH (struct account, account, accounts->all) {
        const char *key = likeness_of(arena, account);
        struct account *first = table_get(&by_likeness, key);
        list_add(arena, first ? &first->hosts : &account->hosts, account->name);
        if (!first) {
            table_put(arena, &by_likeness, key, account);
            list_add(arena, &merged, account);
            continue;
        }
        first->jobs = 0; /* they may share some */
        first->processes += account->processes;
        for (size_t i = 0; i < first->entries.count; i++)
            ((struct entry *)first->entries.items[i])->processes +=
                ((struct entry *)account->entries.items[i])->processes;
    }
    LIST_EACH (struct account, account, merged)
        account->name = hostlist_text(arena, account->hosts);
    return merged;
}

const char *accounts_text(struct accounts *accounts)
{
    struct arena *arena = accounts->arena;
    struct buf out = {.arena = arena};
    LIST_EACH_OF (const struct account, account,
                  str_equal(accounts->field, "host") ? alike_merged(accounts) : accounts->all) {
        struct list releases = {0};
        buf_printf(&out, "\n%s%s", *account->name ? "" : "no ",
                   account->hosts.count > 1 ? str_counted(arena, account->hosts.count, "host")
                                            : accounts->field);
        buf_add(&out, account->hosts.count > 1 ? ", " : *account->name ? " " : "");
        buf_add_printable(&out, account->name);
        buf_printf(&out, ": %s", str_counted(arena, account->processes, "process"));
        buf_printf(&out, "%s%s\n",
                   account->jobs && !str_equal(accounts->field, "job") ? " in " : "",
                   account->jobs && !str_equal(accounts->field, "job")
                       ? str_counted(arena, account->jobs, "job")
                       : "");
        LIST_EACH (const struct entry, entry, account->entries) {
            if (!entry->is_fault) {
                list_add(
                    arena, &releases,
                    str_printf(arena, "%s %s (%zu)", entry->name, entry->what, entry->processes));
                continue;
            }
            buf_printf(&out, "  %-9s ", entry->is_repaired ? "repaired" : "fault");
            buf_add_printable(&out, str_printf(arena, "%s: %s (%zu)", entry->name, entry->what,
                                               entry->processes));
            buf_add(&out, "\n");
        }
        list_sort_strings(releases);
        buf_add(&out, releases.count ? "  uses      " : "");
        buf_add_printable(&out, str_join(arena, releases, ", ", SIZE_MAX));
        buf_add(&out, releases.count ? "\n" : "");
    }
    return buf_finish(&out);
}

json_t *accounts_json(struct accounts *accounts)
{
    struct arena *arena = accounts->arena;
    json_t *groups = json_array();
    // clang-format off
    LIST_EACH (const struct account, account, accounts->all) {
        json_t *faults = json_array();
        json_t *releases = json_array();
        LIST_EACH (const struct entry, entry, account->entries)
            json_array_append_new(entry->is_fault ? faults : releases, json_pack("{so so so* sI}",
                "name", json_text(arena, entry->name),
                entry->is_fault ? "fault" : "release", json_text(arena, entry->what),
                "repaired", entry->is_fault ? json_boolean(entry->is_repaired) : NULL,
                "processes", (json_int_t)entry->processes));
        json_array_append_new(groups, json_pack("{so sI sI so so}",
            accounts->field, json_text(arena, *account->name ? account->name : NULL),
            "jobs", (json_int_t)account->jobs,
            "processes", (json_int_t)account->processes,
            "faults", faults,
            "releases", releases));
    }
    // clang-format on
    return groups;
}
