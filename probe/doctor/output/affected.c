/* Which hosts, ranks and programs a finding affects, as text and as JSON. */
#include "common/json.h"
#include "doctor/loading/loading.h"
#include "doctor/output/output.h"
#include "formats/hostlist.h"

enum {
    PROGRAMS_SHOWN = 4,
    HOSTLIST_SHOWN = 200 /* characters */
};

/* Sorted, and each name once. */
struct names {
    struct list hosts, ranks, jobs, programs, modules;
    struct list installed; /* each program with its module, and the modules that have no program */
};

static const char *installed_name(struct arena *arena, const struct process_label *label)
{
    return !label->program ? str_printf(arena, "the libraries of the module %s", label->module)
           : label->module ? str_printf(arena, "%s (module %s)", label->program, label->module)
                           : label->program;
}

static struct names names_of(struct arena *arena, struct list labels)
{
    struct names all = {0};
    struct table with_programs = {0};
    LIST_EACH (const struct process_label, label, labels) {
        list_add(arena, &all.hosts, label->host);
        list_add(arena, &all.ranks, label->rank);
        list_add(arena, &all.jobs, label->job);
        list_add(arena, &all.programs, label->program);
        list_add(arena, &all.modules, label->module);
        if (label->program && label->module)
            table_first_time(arena, &with_programs, label->module);
    }
    LIST_EACH (const struct process_label, label, labels)
        if (!label->pid &&
            (label->program || (label->module && !table_get(&with_programs, label->module))))
            list_add(arena, &all.installed, installed_name(arena, label));
    return (struct names){
        hostlist_sorted(arena, all.hosts),   hostlist_sorted(arena, all.ranks),
        hostlist_sorted(arena, all.jobs),    hostlist_sorted(arena, all.programs),
        hostlist_sorted(arena, all.modules), hostlist_sorted(arena, all.installed)};
}

void output_affected_json(json_t *object, const struct finding *finding)
{
    struct names names = names_of(finding->arena, finding_labels(finding));
    json_object_set_new(object, "hosts", json_texts(finding->arena, names.hosts));
    json_object_set_new(object, "ranks", json_texts(finding->arena, names.ranks));
    json_object_set_new(object, "programs", json_texts(finding->arena, names.programs));
    json_object_set_new(object, "modules", json_texts(finding->arena, names.modules));
}

struct census output_census(const struct report *report)
{
    struct list broken = {0};
    struct list with_cuda = {0};
    LIST_EACH (const struct finding, finding, report->findings) {
        list_extend(report->arena, &with_cuda, finding_labels(finding));
        if (finding->severity == SEVERITY_ERROR)
            list_extend(report->arena, &broken, finding_labels(finding));
    }
    LIST_EACH (const struct cuda_process, process, report->facts->loading->processes)
        list_extend(report->arena, &with_cuda, process->labels);
    struct names all = names_of(report->arena, with_cuda);
    struct names logged = names_of(report->arena, report->facts->loading->logged);
    return (struct census){logged.hosts.count, logged.ranks.count, all.installed.count,
                           logged.hosts.count ? 0 : all.programs.count,
                           names_of(report->arena, broken).programs.count};
}

/* A list that is too long to read gives way to its first names. */
static const char *short_list(struct arena *arena, struct list names, struct style style)
{
    const char *text = hostlist_text(arena, names);
    return style.verbose || strlen(text) <= HOSTLIST_SHOWN
               ? text
               : str_join(arena, names, ", ", PROGRAMS_SHOWN);
}

static const char *hosts_phrase(struct arena *arena, struct names names, struct style style)
{
    struct buf text = {.arena = arena};
    buf_printf(&text, "on %s", short_list(arena, names.hosts, style));
    if (style.census.hosts > 1 && names.hosts.count == style.census.hosts)
        buf_printf(&text, " (all %zu hosts)", names.hosts.count);
    else if (style.census.hosts > 1)
        buf_printf(&text, " (%zu of %zu hosts)", names.hosts.count, style.census.hosts);
    /* Ranks tell nothing across jobs. */
    if (names.jobs.count > 1)
        buf_printf(&text, ", in %zu jobs", names.jobs.count);
    else if (names.ranks.count)
        buf_printf(&text, ", in rank%s %s", names.ranks.count > 1 ? "s" : "",
                   short_list(arena, names.ranks, style));
    return buf_finish(&text);
}

void output_affected(struct buf *out, const struct report *report, const struct finding *finding,
                     struct style style)
{
    const struct facts *facts = report->facts;
    struct names names = names_of(out->arena, finding_labels(finding));
    if (names.hosts.count && (!facts->command || style.census.hosts > 1 || style.census.ranks > 1))
        output_wrap(out, OUTPUT_INDENT, OUTPUT_INDENT "  ", hosts_phrase(out->arena, names, style));
    /* One CUDA program may lie among many others. */
    bool is_one_of_many = style.census.installed > 1 ||
                          (facts->target.is_named && facts->loading->binaries.count > 1 &&
                           !facts->python->distributions.count);
    if (!is_one_of_many ||
        (names.installed.count == 1 && strstr(finding->message, names.installed.items[0])))
        return;
    /* For another machine, the list is the answer. */
    bool is_whole =
        style.verbose || (facts->target.is_named && finding->severity == SEVERITY_ERROR);
    size_t count = names.installed.count;
    size_t shown = is_whole || count <= PROGRAMS_SHOWN ? count : PROGRAMS_SHOWN - 1;
    for (size_t i = 0; i < shown; i++)
        output_add(out, i ? OUTPUT_INDENT "        " : OUTPUT_INDENT "affects ",
                   names.installed.items[i], "\n");
    if (shown < count)
        buf_printf(out, OUTPUT_INDENT "        and %zu more (see -v)\n", count - shown);
}
