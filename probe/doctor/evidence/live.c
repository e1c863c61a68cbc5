/* --pid: what a live process has mapped. Only /proc is read, so the process notices nothing. */
#include "doctor/checks.h"
#include "doctor/evidence/rebuild.h"
#include "policy/imports.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define DELETED " (deleted)"

enum {
    MAX_ENVIRONMENT_SIZE = 64 * 1024 * 1024
};

/* The strings of a file in /proc, with a NULL behind them. */
static struct list read_strings(struct arena *arena, const char *path)
{
    struct file_data data = file_read(arena, path, MAX_ENVIRONMENT_SIZE);
    struct list strings = {0};
    for (size_t at = 0; at < data.size; at += strlen(data.bytes + at) + 1)
        list_add(arena, &strings, data.bytes + at);
    for (int i = 0; i < 3; i++)
        list_add(arena, &strings, NULL);
    return strings;
}

static void report_replaced(struct doctor *doctor, const char *path)
{
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_LIBRARY_REPLACED, SEVERITY_WARNING,
                           "%s was removed or replaced after the process loaded it", path);
    finding->library = path_base(path);
    fix_advise(finding,
               "Start the program again: what it opens from now on may be of another release.");
    doctor_set_cause(doctor, finding, "replaced");
}

static void take_mapping(struct doctor *doctor, const char *proc, char *path,
                         struct picture *picture)
{
    struct arena *arena = doctor->arena;
    bool is_deleted = str_ends(path, DELETED);
    path[strlen(path) - (is_deleted ? strlen(DELETED) : 0)] = '\0';
    const char *theirs = str_printf(arena, "%s/root%s", proc, path);
    if (is_deleted && catalogue_knows(path))
        report_replaced(doctor, path);
    else if (is_deleted || str_equal(path, picture->executable))
        return;
    else if (elf_same_file(machine_file(doctor->machine, path),
                           machine_file(doctor->machine, theirs)))
        list_add(arena, &picture->objects, path);
    else if (catalogue_knows(path))
        doctor_skip(doctor, "files that only the process's container has; run the doctor in there");
}

static bool read_mappings(struct doctor *doctor, const char *proc, struct picture *picture)
{
    struct arena *arena = doctor->arena;
    FILE *maps = fopen(path_join(arena, proc, "maps"), "re");
    struct list paths = {0};
    char *line = NULL;
    size_t room = 0;
    if (!maps)
        return false;
    while (getline(&line, &room, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path && strstr(line, " r-xp ") && !list_has_string(paths, path))
            list_add(arena, &paths, str_copy(arena, path));
    }
    free(line);
    fclose(maps);
    /* Addresses go down as libraries are loaded. */
    for (size_t i = paths.count; i-- > 0;)
        take_mapping(doctor, proc, paths.items[i], picture);
    return true;
}

/* Judges a mapped library as the lookup that most likely brought it in. */
static void judge(struct doctor *doctor, const struct picture *picture, struct resolver *whole,
                  struct object *object)
{
    struct arena *arena = doctor->arena;
    const struct library *library = library_of(whole->inventory, object);
    const char *name = object->links.soname ? object->links.soname : path_base(object->path);
    const struct object *user = NULL;
    const struct object *opener = whole->process->program;
    LIST_EACH (const struct object, other, whole->process->objects) {
        const struct library *member = library_of(whole->inventory, other);
        user = !user && list_has_string(other->links.needed, name) ? other : user;
        opener = member && catalogue_opening(&member->name, &library->name) == OPENS_ALWAYS
                     ? other
                     : opener;
    }
    const char *caller = (user ? user : opener)->path;
    struct resolver *resolver = rebuild_process(doctor, picture, list_of(arena, object->path));
    const struct lookup *lookup = rebuild_lookup(resolver, caller, name, user != NULL, NULL);
    if (!user && !elf_same_file(lookup->found.file, library->file))
        lookup = rebuild_lookup(resolver, caller, str_printf(arena, "%s.so", library->name.stem),
                                false, NULL);
    if (!elf_same_file(lookup->found.file, library->file)) {
        struct request request =
            request_new(resolver, lookup->request.requester, name, user != NULL);
        request.users = lookup->request.users;
        struct found mapped = {.entry.via = VIA_LOADED, .file = library->file};
        lookup = lookup_decide(resolver, &request, &mapped);
    }
    struct sighting sighting = sighting_new(doctor, resolver, NULL, lookup);
    sighting.repairer = user ? REPAIRER_RUN : REPAIRER_PRELOAD;
    /* The library leaves a stub that nothing calls, and loads the driver beside it. */
    bool is_idle = reason_is(sighting.fault, REASON_STUB) && !imports_bind_to(whole, object) &&
                   lookup->decision.answer.file.path &&
                   process_find_file(whole->process, lookup_replacement(resolver, lookup));
    doctor_use(doctor, object->path);
    if (sighting.fault && !is_idle)
        check_lookup_report(&sighting, SEVERITY_ERROR, FATE_UNKNOWN);
    check_hidden(&sighting);
}

void examine_pid(struct doctor *doctor, long pid)
{
    struct arena *arena = doctor->arena;
    const char *proc = str_printf(arena, "/proc/%ld", pid);
    struct picture *picture = ARENA_NEW(arena, struct picture);
    picture->executable = path_real(arena, path_join(arena, proc, "exe"));
    if (!read_mappings(doctor, proc, picture)) {
        doctor_cannot_read(doctor, str_printf(arena, "process %ld", pid),
                           errno == ENOENT ? "there is none" : strerror(errno));
        return;
    }
    const char *const *arguments =
        (const char *const *)read_strings(arena, path_join(arena, proc, "cmdline")).items;
    variables_read(&picture->variables,
                   (char *const *)read_strings(arena, path_join(arena, proc, "environ")).items);
    const char *typed =
        arguments[0] ? program_find(arena, arguments[0], picture->variables.value[VARIABLE_PATH])
                     : NULL;
    const char *cwd = path_real(arena, path_join(arena, proc, "cwd"));
    if (arguments[0] && *arguments[0] != '/' && strchr(arguments[0], '/'))
        typed = cwd ? path_join(arena, cwd, arguments[0]) : NULL;
    picture->invoked_as = list_of(arena, typed);
    struct resolver *whole = rebuild_process(doctor, picture, (struct list){0});
    LIST_EACH (struct object, object, whole->process->objects)
        if (library_of(whole->inventory, object))
            judge(doctor, picture, whole, object);
    check_driver(doctor, whole->process, SOURCE_NAMED);
    check_compile_files(doctor, whole, 0);
    doctor_cover(doctor, "the libraries that process %ld (%s) has mapped", pid,
                 picture->executable ? picture->executable : "?");
    doctor_skip(doctor, "lookups that failed, or are yet to come; 'cudaresolve why' sees those");
}
