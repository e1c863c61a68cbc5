#include "doctor/facts/facts.h"

#include "doctor/facts/code.h"
#include "doctor/facts/compilers.h"
#include "doctor/facts/frameworks.h"
#include "formats/secrets.h"
#include "launch/capture.h"
#include "loader/ldcache.h"
#include "log/words.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    TOOL_SECONDS = 10
};

struct facts *facts_new(struct arena *arena, const struct environment *environment,
                        const struct target *target)
{
    struct facts *facts = ARENA_NEW(arena, struct facts);
    struct launcher *launcher = launcher_new(arena, environment);
    *facts = (struct facts){arena,
                            environment,
                            launcher,
                            &launcher->machine,
                            &launcher->inventory,
                            .sites = {launcher, .machine = &launcher->machine}};
    facts->machine->tidies = true;
    struct process *any = facts_any_program(facts)->process;
    facts->target = target ? *target : target_of_this_machine(facts->inventory, any);
    LIST_EACH_OF (const char, entry, str_split(arena, facts_variable(facts, "LD_PRELOAD"), " :"))
        if (*entry && !search_disk(any, any->program, entry).entry.via)
            list_add(arena, &facts->lost_preloads, entry);
    return facts;
}

struct facts *facts_after(const struct facts *before, const struct changes *changes)
{
    struct arena *arena = before->arena;
    struct facts *facts =
        facts_new(arena, environment_new(arena, changes->entries, before->environment->library),
                  &before->target);
    facts->sites.changes = changes;
    facts->strings = before->strings;
    facts->texts = before->texts;
    facts->run_time_names = before->run_time_names;
    facts->machine->files = before->machine->files;
    *facts->inventory = (struct inventory){.machine = facts->machine};
    if (changes->files.count)
        changes_attach(changes, facts->machine);
    if (!facts->target.is_named)
        facts->target.driver =
            target_driver_of(&facts->target, facts->inventory, facts_any_program(facts)->process);
    return facts;
}

bool facts_has_failed(const struct facts *facts)
{
    int status = facts->command ? facts->command->status : 0;
    /* A shell reports its command's signal as 128 more than its number. */
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    return status && signal != SIGINT && signal != SIGTERM && signal != SIGHUP;
}

const char *facts_demangled(struct facts *facts, const char *symbol)
{
    const char *tool = symbol && str_after(symbol, "_Z")
                           ? program_find(facts->arena, "c++filt", facts->environment->search)
                           : NULL;
    const char *text =
        tool ? capture(facts->arena, (char *const *)(const char *[]){tool, symbol, NULL},
                       (char *const[]){NULL}, false, TOOL_SECONDS)
             : NULL;
    return text && *text ? str_slice(facts->arena, text, strcspn(text, "\n")) : symbol;
}

PRINTF_LIKE(3, 0)
static void add_phrase(struct facts *facts, struct list *phrases, const char *format,
                       va_list arguments)
{
    const char *phrase = str_vprintf(facts->arena, format, arguments);
    if (table_first_time(facts->arena, &facts->seen, phrase))
        list_add(facts->arena, phrases, phrase);
}

void facts_cover(struct facts *facts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_phrase(facts, &facts->covered, format, arguments);
    facts->accounts++;
    va_end(arguments);
}

void facts_skip(struct facts *facts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_phrase(facts, &facts->skipped, format, arguments);
    va_end(arguments);
}

void facts_use(struct facts *facts, const char *path)
{
    struct library *library = path ? facts_library(facts, path) : NULL;
    if (library && library->name.row && elf_is_library(library->file) &&
        !list_has(facts->libraries, library))
        list_add(facts->arena, &facts->libraries, library);
}

void facts_cannot_read(struct facts *facts, const char *path, const char *cause)
{
    list_add(facts->arena, &facts->unreadable,
             secrets_hide(facts->arena, str_printf(facts->arena, "%s: %s", path, cause)));
    facts->accounts++;
}

void facts_leave_unread(struct facts *facts, const char *what, const char *cause)
{
    const char *phrase = str_printf(facts->arena, "%s: %s", what, cause);
    if (table_first_time(facts->arena, &facts->seen, phrase))
        list_add(facts->arena, &facts->unread, phrase);
    facts->accounts++;
}

void facts_note_damaged(struct facts *facts, const char *path, const char *cause)
{
    facts_remark(facts, &facts->unread_files, (struct remark){path, .text = cause});
    facts_leave_unread(facts, path, cause);
}

void facts_remark(struct facts *facts, struct list *list, struct remark remark)
{
    list_add(facts->arena, list, ARENA_COPY(facts->arena, remark));
}

void facts_add_distribution(struct facts *facts, const struct distribution *distribution)
{
    if (distribution && table_first_time(facts->arena, &facts->seen, distribution->info))
        list_add(facts->arena, &facts->distributions, distribution);
}

void facts_add_framework(struct facts *facts, const char *path)
{
    const struct distribution *owner =
        path && *path == '/' ? site_owner(&facts->sites, path) : NULL;
    /* conda's packages may have no RECORD. */
    const struct site *site =
        !owner && path && *path == '/' ? site_holding(&facts->sites, path) : NULL;
    const char *inside = site ? str_after(path_with_real_dir(facts->arena, path), site->dir) : NULL;
    if (inside)
        owner = site_find(site, str_slice(facts->arena, inside + 1, strcspn(inside + 1, "/")));
    if (owner && frameworks_row(owner->name))
        facts_add_distribution(facts, owner);
}

struct process_facts *facts_add_process(struct facts *facts, struct resolver *resolver,
                                        size_t first, enum source source)
{
    struct process *process = resolver->process;
    bool has_cuda = false;
    for (size_t i = 0; i < process->objects.count; i++) {
        const struct object *object = process->objects.items[i];
        has_cuda |= library_of(facts->inventory, object) != NULL;
        if (i >= first && *object->path && source != SOURCE_SEARCH_PATH &&
            !list_has(facts->perhaps_loaded, object))
            has_cuda |= code_add_file(facts, object->path, source) != NULL;
    }
    for (size_t i = first; has_cuda && i < process->objects.count; i++)
        facts_add_distribution(
            facts, site_owner(&facts->sites, ((struct object *)process->objects.items[i])->path));
    compilers_of_process(facts, resolver, first);
    if (!has_cuda)
        return NULL;
    struct process_facts added = {
        process, source, .driver = target_driver_of(&facts->target, facts->inventory, process)};
    list_add(facts->arena, &facts->processes, ARENA_COPY(facts->arena, added));
    return facts->processes.items[facts->processes.count - 1];
}

struct resolver *facts_any_program(struct facts *facts)
{
    return &launch_new(facts->launcher, NULL, NULL)->resolver;
}

const char *facts_reason(const struct facts *facts, const struct reason *reason)
{
    struct buf text = {.arena = facts->arena};
    words_reason(&text, reason);
    return buf_finish(&text);
}

const char *facts_via(const struct facts *facts, const struct loader_choice *found)
{
    struct buf text = {.arena = facts->arena};
    words_via(&text, found);
    return found->via ? buf_finish(&text) : NULL;
}

/* The names that programs link against; parts and builtins are reached through their users. */
static void add_name(struct facts *facts, const char *path, struct list *names)
{
    struct libname name = catalogue_name(path);
    if (!name.row || catalogue_opener_parts(&name) || catalogue_is(&name, ROW_OPTIONAL) ||
        (catalogue_is(&name, ROW_DRIVER) && !catalogue_is(&name, ROW_KERNEL)))
        return;
    const char *soname = machine_file(facts->machine, path)->links.soname;
    if (str_equal(soname, path_base(path)) || catalogue_is(&name, ROW_KERNEL))
        list_add_unique(facts->arena, names,
                        name.version.count && soname ? soname : path_base(path));
}

struct list facts_visible_names(struct facts *facts)
{
    struct process *process = facts_any_program(facts)->process;
    struct list entries = search_entries(process, process->program);
    struct list cached = machine_cache(facts->machine);
    struct list names = {0};
    list_add(facts->arena, &names, "libcuda.so.1");
    LIST_EACH (const struct object, preloaded, process->objects)
        if (library_of(facts->inventory, preloaded))
            list_add_unique(facts->arena, &names, preloaded->links.soname);
    LIST_EACH (const struct search_entry, entry, entries) {
        struct list paths =
            entry->dir ? library_paths_in(facts->machine, entry->dir) : (struct list){0};
        LIST_EACH (const char, path, paths)
            add_name(facts, path, &names);
    }
    LIST_EACH (const struct ldcache_entry, entry, cached)
        add_name(facts, entry->path, &names);
    list_sort_strings(names);
    return names;
}
