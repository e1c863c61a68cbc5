#include "policy/lookup.h"

#include "base/path.h"
#include "loader/ldscript.h"
#include "policy/override.h"
#include "policy/selection.h"

enum {
    MAX_SCRIPT_DEPTH = 8
};

struct request decide_request(struct resolver *resolver, struct object *requester, const char *name,
                              bool needed)
{
    struct request request = {
        .name = name, .wanted = catalogue_name(name), .requester = requester, .needed = needed};
    /* "libcuda.so" is only the link-time name of libcuda.so.1. */
    if (catalogue_is(&request.wanted, ROW_KERNEL) && !request.wanted.version.count)
        request.wanted.version = release_parse("1", NULL);
    if (needed)
        list_add(resolver->arena, &request.users, requester);
    return request;
}

/* The library that a linker script stands for; or NULL. */
static struct elf_file *script_target(struct resolver *resolver, const struct request *request,
                                      const char *script)
{
    struct arena *arena = resolver->arena;
    struct list scripts = {0};
    list_add(arena, &scripts, path_absolute(arena, script));
    for (size_t i = 0; i < scripts.count && i < MAX_SCRIPT_DEPTH && scripts.items[i]; i++) {
        struct list inputs = ldscript_read(arena, scripts.items[i]).inputs;
        LIST_EACH (const char, input, inputs) {
            const char *name = str_after(input, "-l:")  ? input + strlen("-l:")
                               : str_after(input, "-l") ? str_printf(arena, "lib%s.so", input + 2)
                                                        : input;
            const char *path =
                *name == '/' ? name : path_join(arena, path_dir(arena, scripts.items[i]), name);
            if (!path_exists(path) && !strchr(name, '/')) {
                struct found found = search_find(resolver->process, request->requester, name);
                path = search_path_of(&found);
            }
            struct copy *copy = path ? copy_at(resolver, path) : NULL;
            if (copy && copy->file->state == ELF_NOT_ELF)
                list_add_unique(arena, &scripts, path);
            else if (copy && !fit_cuda_library(resolver, request, copy))
                return copy->file;
        }
    }
    return NULL;
}

/* True for "libfoo.so.9.1.0" if glibc would find "libfoo.so.9", which is asked for next. */
static bool shorter_name_resolves(struct resolver *resolver, const struct request *request)
{
    if (request->needed || catalogue_is(&request->wanted, ROW_BUILTINS))
        return false;
    char *name = str_copy(resolver->arena, request->name);
    for (int parts = request->wanted.version.count; parts > 1; parts--) {
        *strrchr(name, '.') = '\0';
        struct found found =
            search_find(resolver->process, request->requester, str_copy(resolver->arena, name));
        if (search_path_of(&found))
            return true;
    }
    return false;
}

struct flaw decide_flaw(struct resolver *resolver, const struct step *step)
{
    const struct found *found = &step->found;
    const struct request *request = &step->request;
    if (!search_path_of(found))
        return (struct flaw){.fault = FAULT_MISSING};
    if (found->file && !elf_is_library(found->file)) {
        bool script = request->wanted.row && found->file->state == ELF_NOT_ELF &&
                      ldscript_read(resolver->arena, found->file->path).inputs.count;
        return script ? (struct flaw){.fault = FAULT_SCRIPT, .why = "it is a linker script"}
                      : (struct flaw){.fault = FAULT_UNLOADABLE, .why = elf_problem(found->file)};
    }
    /* Whoever gives a path has chosen. */
    if (!request->wanted.row || strchr(request->name, '/'))
        return (struct flaw){0};
    return judge(resolver, request, copy_at(resolver, search_path_of(found)));
}

static void describe_flaw(struct resolver *resolver, struct step *step)
{
    struct arena *arena = resolver->arena;
    struct decision *decision = &step->decision;
    struct object *loaded = step->found.loaded;
    const struct elf_file *skipped = step->found.skipped;
    const char *text = strchr(decision->name, '/') ? "there is no such file"
                                                   : "it is not on the loader's search path";
    decision->fault = step->flaw.fault;
    if (loaded) {
        const struct object *parent = process_parent(resolver->process, loaded);
        text = str_printf(arena, "%s is %s%s%s, but %s", loaded->path,
                          loaded->resident ? "already loaded" : "loaded first",
                          parent ? " for " : "", parent ? parent->path : "", step->flaw.why);
    } else if (decision->found) {
        text = str_printf(arena, "%s offers %s, but %s",
                          step->found.entry.via == VIA_PATH ? "the caller" : decision->via,
                          decision->found, step->flaw.why);
    } else if (skipped) {
        text =
            str_printf(arena, "the loader passes over %s, as %s", skipped->path, skipped->problem);
    }
    step_explain(arena, step, text);
}

/* Two copies with one SONAME do no harm if the first is useless and each is used by its handle. */
static bool can_replace(const struct step *step)
{
    enum fault fault = step->flaw.fault;
    if (step->found.loaded)
        return !step->request.needed && (fault == FAULT_STUB || fault == FAULT_BUILTINS);
    return fault != FAULT_UNLOADABLE && !strchr(step->request.name, '/');
}

/* NVRTC's request for a driver, and most requests that find nothing, are only questions. */
static bool is_certain(struct resolver *resolver, const struct step *step)
{
    const struct request *request = &step->request;
    const struct copy *requester = copy_of(resolver, request->requester);
    bool from_nvrtc = requester && catalogue_is(&requester->name, ROW_NVRTC);
    if (catalogue_is(&request->wanted, ROW_DRIVER) && from_nvrtc)
        return false;
    if (step->flaw.fault != FAULT_MISSING)
        return step->flaw.fault != FAULT_UNLOADABLE;
    return step->ambiguous || (catalogue_is(&request->wanted, ROW_BUILTINS) && from_nvrtc) ||
           (request->needed && step->decision.rejected.count > 0);
}

static void give_up(struct resolver *resolver, struct step *step, const struct choice *choice)
{
    struct arena *arena = resolver->arena;
    const struct request *request = &step->request;
    const struct rejection *nearest = NULL;
    LIST_EACH (const struct rejection, rejection, choice->rejected)
        if (!nearest && !str_equal(rejection->path, step->decision.found))
            nearest = rejection;
    if (choice->rivals)
        step_explain(arena, step,
                     str_printf(arena, "%s fit equally; choose with CUDARESOLVE_PATH or a rule",
                                choice->rivals));
    else if (nearest)
        step_explain(arena, step,
                     str_printf(arena, "no other copy fits (%s: %s)", nearest->path, nearest->why));
    else
        step_explain(arena, step, "no other copy was found");
    if (catalogue_is(&request->wanted, ROW_BUILTINS) && !choice->rivals) {
        struct release wanted = judge_wanted_builtins(resolver, request);
        if (wanted.count)
            step_explain(arena, step,
                         str_printf(arena, "install the builtins of NVRTC %s", wanted.text));
    }
    if (step->flaw.fault == FAULT_FAMILY && !request->needed &&
        catalogue_is(&request->wanted, ROW_OPTIONAL))
        step_block(resolver, step, "its family works without it");
}

/* What glibc finds for libcuda.so.1 is what libcuda.so means, if it is sound. */
static struct elf_file *driver_by_soname(struct resolver *resolver, const struct request *request)
{
    if (!catalogue_is(&request->wanted, ROW_KERNEL) || !str_ends(request->name, ".so"))
        return NULL;
    struct found found = search_find(resolver->process, request->requester,
                                     str_printf(resolver->arena, "%s.1", request->name));
    const char *path = search_path_of(&found);
    struct copy *copy = path && *path == '/' ? copy_at(resolver, path) : NULL;
    return copy && !fit_cuda_library(resolver, request, copy) ? copy->file : NULL;
}

static void repair(struct resolver *resolver, struct step *step)
{
    const struct request *request = &step->request;
    enum fault fault = step->flaw.fault;
    struct elf_file *file;
    if (fault == FAULT_SCRIPT && (file = script_target(resolver, request, step->decision.found))) {
        step_redirect(resolver, step, file, "this is the library that it names");
    } else if (!can_replace(step) ||
               (fault == FAULT_MISSING && shorter_name_resolves(resolver, request))) {
        return;
    } else if ((file = driver_by_soname(resolver, request))) {
        step_redirect(resolver, step, file, "this is the driver under its run-time name");
    } else {
        struct choice choice = choose(resolver, request, fault);
        step->decision.rejected = choice.rejected;
        step->ambiguous = choice.rivals != NULL;
        if (choice.copy)
            step_redirect(resolver, step, choice.copy->file,
                          str_printf(resolver->arena, "found %s", choice.place));
        else
            give_up(resolver, step, &choice);
    }
}

struct step *decide_nothing(struct resolver *resolver, const struct request *request,
                            const struct found *found)
{
    struct step *step = ARENA_NEW(resolver->arena, struct step);
    struct decision *decision = &step->decision;
    step->request = *request;
    step->found = *found;
    decision->name = request->name;
    decision->caller = request->requester->path;
    decision->needed = request->needed;
    decision->cuda = request->wanted.row != NULL;
    decision->found = search_path_of(found);
    decision->via = search_describe(resolver->arena, &found->entry);
    decision_undo(decision);
    return step;
}

struct step *decide(struct resolver *resolver, const struct request *request,
                    const struct found *found)
{
    struct step *step = decide_nothing(resolver, request, found);
    struct decision *decision = &step->decision;
    step->rule = rules_match(resolver->rules, request->name, request->requester->path);
    if (step->rule && obey_rule(resolver, step))
        return step;
    step->flaw = decide_flaw(resolver, step);
    if (!step->flaw.fault)
        return step;
    describe_flaw(resolver, step);
    if (decision->cuda) {
        repair(resolver, step);
        decision->certain |= is_certain(resolver, step);
    } else if (step->flaw.fault == FAULT_MISSING && !strchr(request->name, '/')) {
        obey_search_rules(resolver, step);
    }
    return step;
}
