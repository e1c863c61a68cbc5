/* Fixes that change a search path. See remedies.h. */
#include "doctor/remedies.h"

static bool same_dir(struct arena *arena, const char *a, const char *b)
{
    return a && b && str_equal(path_real(arena, a), path_real(arena, b));
}

/* `first`, if any, then the entries of a search path as they are written, less those that mean
 * `dropped`. */
static struct list edited(struct process *process, const struct object *owner, const char *text,
                          const char *first, const char *dropped)
{
    struct arena *arena = process->arena;
    struct list entries = str_split(arena, text, ":");
    struct list kept = list_of(arena, first);
    LIST_EACH (const char, entry, entries)
        if (!same_dir(arena, process_expand(process, owner, entry), dropped))
            list_add(arena, &kept, entry);
    return kept;
}

static struct fix set_library_path(struct process *process, const char *first, const char *dropped)
{
    const char *text = process->variables->value[VARIABLE_LD_LIBRARY_PATH];
    return (struct fix){FIX_SET, "LD_LIBRARY_PATH",
                        .words = edited(process, process->program, text, first, dropped)};
}

static struct fix set_run_path(struct process *process, const struct object *owner,
                               const char *first, const char *dropped)
{
    const struct elf_links *links = &owner->links;
    const char *text = links->runpath ? links->runpath : links->rpath;
    if (same_dir(process->arena, first, path_dir(process->arena, owner->path)))
        first = "$ORIGIN";
    return (struct fix){links->rpath ? FIX_RPATH : FIX_RUNPATH, owner->path,
                        .words = edited(process, owner, text, first, dropped)};
}

bool remedy_drop_preload(const struct sighting *sighting, struct finding *finding)
{
    struct process *process = sighting->resolver->process;
    const struct object *loaded = sighting->lookup->found.loaded;
    struct list entries =
        str_split(process->arena, process->variables->value[VARIABLE_LD_PRELOAD], " :");
    struct fix fix = {FIX_SET, .subject = "LD_PRELOAD"};
    LIST_EACH (const char, entry, entries)
        if (!loaded || process_find_name(process, entry) != loaded)
            list_add(process->arena, &fix.words, entry);
    if (fix.words.count == entries.count)
        return false;
    finding_add_evidence(finding, "LD_PRELOAD brings it into every program");
    fix_add(finding, fix);
    return true;
}

void remedy_drop_entry(const struct sighting *sighting, struct finding *finding)
{
    struct process *process = sighting->resolver->process;
    const struct search_entry *entry = &sighting->lookup->found.entry;
    const char *found = sighting->lookup->decision.found.file.path;
    if (entry->via == VIA_LIBRARY_PATH)
        fix_add(finding, set_library_path(process, NULL, *entry->dir ? entry->dir : "."));
    else if (entry->owner)
        fix_add(finding, set_run_path(process, entry->owner, NULL, entry->dir));
    else if (found)
        fix_advise(finding, "Take %s out of /etc/ld.so.conf.d, then run ldconfig.",
                   path_dir(process->arena, found));
}

static bool is_searched(struct process *process, struct object *requester, const char *dir)
{
    struct list entries = search_entries(process, requester);
    LIST_EACH (const struct search_entry, entry, entries)
        if (same_dir(process->arena, entry->dir, dir))
            return true;
    return false;
}

/* Files in runfiles are Bazel's, to be changed only through the BUILD file. Returns true if no
 * other fix is possible. */
static bool advise_for_bazel(struct finding *finding, const char *requester, const char *right)
{
    struct arena *arena = finding->arena;
    if (!strstr(requester, "/_solib_") && !strstr(requester, ".runfiles/"))
        return false;
    const char *real = path_real(arena, requester);
    fix_advise(finding, "Bazel: keep %s in data, and wrap the target:", path_base(right));
    fix_advise(finding, "  load(\"@cudaresolve//:defs.bzl\", \"cudaresolve_binary\")");
    fix_advise(finding, "  cudaresolve_binary(name = \"app_resolved\", actual = \":app\")");
    return real && !same_dir(arena, path_dir(arena, requester), path_dir(arena, real));
}

/* True if nothing in the directory would be missed: it holds stubs, or the driver alone. */
static bool is_useless(const struct sighting *sighting, const char *dir)
{
    struct list paths = {0};
    listing_glob(&sighting->doctor->machine->listings, dir && *dir ? dir : ".", "*.so *.so.*",
                 &paths);
    LIST_EACH (const char, path, paths)
        if (!str_glob_any("libcuda.so* libnvidia-* libcudadebugger*", path_base(path)) &&
            !library_is_stub(doctor_library(sighting->doctor, path)))
            return false;
    return true;
}

void remedy_reach(const struct sighting *sighting, struct finding *finding, const char *right)
{
    struct arena *arena = finding->arena;
    struct process *process = sighting->resolver->process;
    const struct request *request = &sighting->lookup->request;
    const struct search_entry *entry = &sighting->lookup->found.entry;
    const char *dir = path_dir(arena, right);
    const char *link = path_join(arena, dir, path_base(request->name));
    if (advise_for_bazel(finding, request->requester->path, right))
        return;
    if (!path_exists(link))
        fix_add(finding, (struct fix){FIX_LINK, link, .value = path_base(right)});
    bool searched = is_searched(process, request->requester, dir);
    bool known_to_loader =
        searched || same_dir(arena, link, machine_cached_path(process->machine, request->name));
    bool useless = (sighting->fault->code == REASON_STUB ||
                    (catalogue_is(&request->wanted, ROW_DRIVER) &&
                     sighting->fault->code != REASON_DRIVER_TOO_OLD)) &&
                   is_useless(sighting, entry->dir);
    const char *first = useless && known_to_loader ? NULL : dir;
    const char *dropped = useless ? entry->dir : dir;
    if (sighting->fault->code == REASON_NOT_FOUND && searched)
        return;
    if (entry->via == VIA_LIBRARY_PATH || !*request->requester->path ||
        (sighting->fault->code == REASON_DRIVER_TOO_OLD && entry->via != VIA_RPATH))
        fix_add(finding, set_library_path(process, first, dropped));
    else if (entry->owner)
        fix_add(finding, set_run_path(process, entry->owner, first, dropped));
    else
        fix_add(finding, set_run_path(process, request->requester, dir, dir));
}
