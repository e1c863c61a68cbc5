#include "doctor/fixes.h"

#include "base/path.h"
#include "places/prefix.h"

#include <stdlib.h>

struct list fix_cuda_modules(struct arena *arena)
{
    struct list loaded = str_split(arena, getenv("LOADEDMODULES"), ":");
    struct list modules = {0};
    LIST_EACH (const char, module, loaded)
        if (str_glob_any("*[cC][uU][dD][aA]* *[nN][vV][hH][pP][cC]* *hpc[-_]sdk* nvidia/*",
                         module) &&
            !strstr(module, "cudaresolve"))
            list_add(arena, &modules, module);
    return modules;
}

static bool same_dir(struct doctor *doctor, const char *a, const char *b)
{
    return a && b && str_equal(path_real(doctor->arena, a), path_real(doctor->arena, b));
}

/* The entries of a search path as they are written, less those that mean `dropped`. */
static struct list entries_without(struct doctor *doctor, const struct object *owner,
                                   const char *text, const char *dropped)
{
    struct list entries = str_split(doctor->arena, text, ":");
    struct list kept = {0};
    LIST_EACH (const char, entry, entries)
        if (!same_dir(doctor, process_expand(doctor->resolver.process, owner, entry), dropped))
            list_add(doctor->arena, &kept, entry);
    return kept;
}

static const char *joined(struct doctor *doctor, const char *first, struct list rest)
{
    struct list all = {0};
    list_add_unique(doctor->arena, &all, first);
    list_extend(doctor->arena, &all, rest);
    return doctor_quote(doctor, str_join(doctor->arena, all, ":", SIZE_MAX));
}

static void set_library_path(struct doctor *doctor, struct finding *finding, const char *first,
                             const char *dropped)
{
    const struct process *process = doctor->resolver.process;
    struct list rest = entries_without(doctor, process->program, process->library_path, dropped);
    if (first || rest.count)
        doctor_add_fix(doctor, finding, "export LD_LIBRARY_PATH=%s", joined(doctor, first, rest));
    else
        doctor_add_fix(doctor, finding, "unset LD_LIBRARY_PATH");
}

static void set_run_path(struct doctor *doctor, struct finding *finding, const struct object *owner,
                         const char *first, const char *dropped)
{
    const struct elf_links *links = &owner->links;
    struct list rest =
        entries_without(doctor, owner, links->runpath ? links->runpath : links->rpath, dropped);
    if (same_dir(doctor, first, path_dir(doctor->arena, owner->path)))
        first = "$ORIGIN";
    if (first || rest.count)
        doctor_add_fix(doctor, finding, "patchelf %s--set-rpath %s %s",
                       links->rpath ? "--force-rpath " : "", joined(doctor, first, rest),
                       doctor_quote(doctor, owner->path));
    else
        doctor_add_fix(doctor, finding, "patchelf --remove-rpath %s",
                       doctor_quote(doctor, owner->path));
}

void fix_drop_entry(struct doctor *doctor, struct finding *finding, const struct step *step)
{
    const struct search_entry *entry = &step->found.entry;
    if (entry->via == VIA_LIBRARY_PATH)
        set_library_path(doctor, finding, NULL, *entry->dir ? entry->dir : ".");
    else if (entry->owner)
        set_run_path(doctor, finding, entry->owner, NULL, entry->dir);
    else if (step->decision.found)
        doctor_add_advice(doctor, finding, "Take %s out of /etc/ld.so.conf.d, then run ldconfig.",
                          path_dir(doctor->arena, step->decision.found));
}

static bool is_searched(struct doctor *doctor, const struct step *step, const char *dir)
{
    struct list entries = search_entries(doctor->resolver.process, step->request.requester);
    LIST_EACH (const struct search_entry, entry, entries)
        if (same_dir(doctor, entry->dir, dir))
            return true;
    return false;
}

/* Files in runfiles are Bazel's, to be changed only through the BUILD file. */
static bool add_bazel_fix(struct doctor *doctor, struct finding *finding, const struct step *step,
                          const char *right)
{
    const char *path = step->request.requester->path;
    const char *dir = path_dir(doctor->arena, path);
    if (!strstr(path, "/_solib_") && !strstr(path, ".runfiles/"))
        return false;
    doctor_add_advice(doctor, finding,
                      "Bazel: keep %s in data, and wrap the target:", path_base(right));
    doctor_add_advice(doctor, finding,
                      "  load(\"@cudaresolve//:defs.bzl\", \"cudaresolve_binary\")");
    doctor_add_advice(doctor, finding,
                      "  cudaresolve_binary(name = \"app_resolved\", actual = \":app\")");
    return !same_dir(doctor, dir, path_dir(doctor->arena, copy_at(&doctor->resolver, path)->real));
}

void fix_reach(struct doctor *doctor, struct finding *finding, const struct step *step,
               const char *right)
{
    const struct search_entry *entry = &step->found.entry;
    const struct object *requester = step->request.requester;
    const char *dir = path_dir(doctor->arena, right);
    const char *link = path_join(doctor->arena, dir, path_base(step->request.name));
    bool driver = catalogue_is(&step->request.wanted, ROW_DRIVER);
    if (add_bazel_fix(doctor, finding, step, right))
        return;
    if (!path_exists(link))
        doctor_add_fix(doctor, finding, "ln -sf -- %s %s", doctor_quote(doctor, path_base(right)),
                       doctor_quote(doctor, link));
    bool searched = is_searched(doctor, step, dir);
    bool known_to_loader =
        searched ||
        (path_exists(link) &&
         same_dir(doctor, link, machine_cached_path(&doctor->machine, step->request.name)));
    /* A directory of stubs or of an old driver is of no use at all; another may hold more. */
    bool useless = driver || step->flaw.fault == FAULT_STUB;
    const char *first = useless && known_to_loader ? NULL : dir;
    if (!step->decision.found && searched)
        return;
    if (entry->via == VIA_LIBRARY_PATH || !*requester->path)
        set_library_path(doctor, finding, first, useless ? entry->dir : dir);
    else if (entry->owner)
        set_run_path(doctor, finding, entry->owner, first, useless ? entry->dir : dir);
    else
        set_run_path(doctor, finding, requester, dir, dir);
}

void fix_install(struct doctor *doctor, struct finding *finding, const struct step *step,
                 const char *comparison, const struct release *release)
{
    struct arena *arena = doctor->arena;
    const struct libname *name = &step->request.wanted;
    const struct object *requester = step->request.requester;
    int cuda = catalogue_only_major(catalogue_majors(name) & copy_link_majors(&requester->links));
    cuda = cuda ? cuda : catalogue_only_major(catalogue_majors(name));
    const char *prefix = prefix_holding(&doctor->resolver, requester->path);
    bool conda = prefix && path_exists(path_join(arena, prefix, "conda-meta"));
    /* NVIDIA's wheels begin with CUDA 11.7. From 13 on, the toolkit's carry no suffix. */
    bool before_wheels = name->row->numbering == NUMBERING_CUDA && release->count >= 2 &&
                         release->part[0] * 100 + release->part[1] < 1107;
    if (conda || before_wheels || !*name->row->wheel) {
        doctor_add_advice(doctor, finding, "Install the %spackage that has %s%s%s%s.",
                          conda ? "conda " : "", path_base(step->request.name),
                          release->count ? ", release " : "", release->text,
                          *comparison == '>' && release->count ? " or later" : "");
        return;
    }
    bool own_releases = name->row->numbering == NUMBERING_OWN;
    const char *suffix =
        cuda && (cuda < 13 || own_releases) ? str_printf(arena, "-cu%d", cuda) : "";
    if (!cuda) {
        suffix = "-cu12";
        doctor_add_advice(doctor, finding, "Change cu12 to your CUDA major:");
    }
    const char *version = !release->count ? ""
                                          : str_printf(arena, "%s%s%s", comparison, release->text,
                                                       *comparison == '=' ? ".*" : "");
    doctor_add_fix(
        doctor, finding, "pip install %s%s",
        *comparison == '=' && release->count >= 2 ? "--force-reinstall " : "",
        doctor_quote(doctor, str_printf(arena, "%s%s%s", name->row->wheel, suffix, version)));
}

void fix_pin(struct doctor *doctor, struct finding *finding, const char *name, const char *path)
{
    struct buf rule = {.arena = doctor->arena};
    buf_printf(&rule, "redirect %s ", name);
    for (const char *at = path; *at; at++)
        buf_printf(&rule, "%s%c", strchr("\\\"' ;#", *at) ? "\\" : "", *at);
    doctor_add_fix(doctor, finding, "export CUDARESOLVE_RULES=%s",
                   doctor_quote(doctor, buf_finish(&rule)));
}
