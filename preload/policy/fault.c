#include "policy/fault.h"

#include "base/path.h"
#include "cuda/driver.h"
#include "loader/symbols.h"
#include "places/python.h"

enum {
    SYMBOLS_SHOWN = 3
};

struct release judge_wanted_builtins(struct resolver *resolver, const struct request *request)
{
    if (request->wanted.version.count >= 2)
        return request->wanted.version;
    /* NVRTC up to 11.1 asks without a version, and has its own in its SONAME. */
    struct copy *nvrtc = copy_of(resolver, request->requester);
    if (!nvrtc || !catalogue_is(&nvrtc->name, ROW_NVRTC))
        return (struct release){0};
    const struct release *release = copy_release(resolver, nvrtc);
    if (release->count < 2)
        return (struct release){0};
    return release_parse(str_printf(resolver->arena, "%d.%d", release->part[0], release->part[1]),
                         NULL);
}

static struct flaw judge_builtins(struct resolver *resolver, const struct request *request,
                                  struct copy *copy)
{
    struct release wanted = judge_wanted_builtins(resolver, request);
    const struct release *release = copy_release(resolver, copy);
    if (release_compare(release, &wanted, 2) == 0)
        return (struct flaw){0};
    return (struct flaw){.fault = FAULT_BUILTINS,
                         .expected = wanted,
                         .why = str_printf(resolver->arena,
                                           "it is release %s, and NVRTC needs exactly %s",
                                           release->text, wanted.text)};
}

/* A libcuda newer than the module is NVIDIA's forward compatibility; NVML has no such thing. */
static struct flaw judge_driver(struct resolver *resolver, struct copy *copy)
{
    struct release module = driver_module_release(resolver->arena);
    int order = module.count ? release_compare(copy_release(resolver, copy), &module, 3) : 0;
    if (order == 0 || (order > 0 && catalogue_is(&copy->name, ROW_LEAD)))
        return (struct flaw){0};
    return (struct flaw){.fault = FAULT_DRIVER,
                         .expected = module,
                         .why = str_printf(resolver->arena,
                                           "it is driver %s, and the kernel module is %s",
                                           copy->release.text, module.text)};
}

/* True if the directory of `home` has a file of the stranger's library that is another build. */
static bool has_different_twin(struct resolver *resolver, const struct copy *home,
                               const struct copy *stranger)
{
    struct list paths = resolver_libraries_in(resolver, path_dir(resolver->arena, home->real));
    bool differs = false;
    LIST_EACH (const char, path, paths) {
        struct libname name = catalogue_name(path);
        if (!str_equal(name.stem, stranger->name.stem) ||
            release_compare(&name.version, &stranger->name.version, 1) != 0)
            continue;
        if (!elf_builds_differ(resolver->arena, copy_at(resolver, path)->file, stranger->file))
            return false;
        differs = true;
    }
    return differs;
}

static const char *family_mismatch(struct resolver *resolver, struct copy *anchor,
                                   struct copy *copy)
{
    struct arena *arena = resolver->arena;
    const struct release *ours = copy_release(resolver, anchor);
    const struct release *theirs = copy_release(resolver, copy);
    const char *name = path_base(anchor->file->path);
    if (release_compare(ours, theirs, catalogue_family_parts(copy->name.row->family)) != 0)
        return str_printf(arena, "it is release %s, and %s is %s", theirs->text, name, ours->text);
    /* Wheels often show no more than the major. Their files tell all the same. */
    bool undecided = ours->count < 2 || theirs->count < 2;
    if (undecided && python_in_wheel(anchor->real) &&
        (has_different_twin(resolver, anchor, copy) || has_different_twin(resolver, copy, anchor)))
        return str_printf(arena, "it is from another release than %s", name);
    return NULL;
}

static bool are_kin(const struct copy *member, const struct copy *copy)
{
    return member && member->name.row->family == copy->name.row->family &&
           !str_equal(member->name.stem, copy->name.stem) &&
           (catalogue_is(&copy->name, ROW_DRIVER) ||
            release_compare(&member->name.version, &copy->name.version, 1) == 0);
}

/* The members that the copy must match: its users, or else the first that is in the process. A
 * part that is only about to load does not bind its family's lead; it gives way to it. */
static struct list family_anchors(struct resolver *resolver, const struct request *request,
                                  const struct copy *copy)
{
    struct list anchors = {0};
    struct list users = {0};
    bool lead = catalogue_is(&copy->name, ROW_LEAD);
    if (lead && catalogue_is(&copy->name, ROW_DRIVER))
        return anchors;
    list_add(resolver->arena, &users, request->requester);
    list_extend(resolver->arena, &users, request->users);
    LIST_EACH (const struct object, user, users)
        if (are_kin(copy_of(resolver, user), copy))
            list_add(resolver->arena, &anchors, user);
    LIST_EACH (const struct object, object, resolver->process->objects)
        if (!anchors.count && (object->resident || !lead) &&
            are_kin(copy_of(resolver, object), copy))
            list_add(resolver->arena, &anchors, object);
    return anchors;
}

static struct flaw judge_family(struct resolver *resolver, const struct request *request,
                                struct copy *copy)
{
    struct list anchors = family_anchors(resolver, request, copy);
    LIST_EACH (const struct object, object, anchors) {
        struct copy *anchor = copy_of(resolver, object);
        const char *why = family_mismatch(resolver, anchor, copy);
        if (why)
            return (struct flaw){
                .fault = FAULT_FAMILY, .why = why, .expected = anchor->release, .user = object};
    }
    return (struct flaw){0};
}

struct release judge_least_release(const struct libname *library, struct list symbols)
{
    struct release least = {0};
    LIST_EACH (const char, symbol, symbols) {
        struct release release = {0};
        const struct driver_debut *debut = driver_debut_of(symbol);
        if (catalogue_is(library, ROW_DRIVER) && debut) {
            release = release_parse(debut->driver, NULL);
        } else if (str_glob("__nvJitLink*_[0-9]*_[0-9]*", symbol)) {
            char text[16] = "";
            const char *digits = strchr(symbol + strlen("__"), '_') + 1;
            for (size_t i = 0; digits[i] && i + 1 < sizeof text; i++)
                text[i] = (char)(digits[i] == '_' ? '.' : digits[i]);
            release = release_parse(text, NULL);
        }
        if (!least.count || release_compare(&release, &least, 2) > 0)
            least = release;
    }
    return least;
}

const char *judge_explain_driver_symbol(struct arena *arena, const char *symbol)
{
    const struct driver_debut *debut = driver_debut_of(symbol);
    return debut ? str_printf(arena, DRIVER_DEBUT_FORMAT, symbol, debut->cuda, debut->driver)
                 : NULL;
}

/* A symbol without a version can come from any object, whatever it is called. */
static bool defined_elsewhere(struct resolver *resolver, const struct copy *copy,
                              const char *symbol)
{
    LIST_EACH (const struct object, object, resolver->process->objects) {
        const struct copy *other = copy_of(resolver, object);
        if (!(other && str_equal(other->name.stem, copy->name.stem)) &&
            symbols_defines(resolver->arena, process_file(resolver->process, object), symbol))
            return true;
    }
    return false;
}

static struct list lacking_for(struct resolver *resolver, const struct request *request,
                               const struct copy *copy, const struct object *user)
{
    struct arena *arena = resolver->arena;
    struct list imports = symbols_imported(arena, process_file(resolver->process, user));
    struct list certain = {0};
    struct list likely = {0};
    LIST_EACH (const struct symbol_import, import, imports) {
        if (str_equal(import->library, request->name))
            list_add(arena, &certain, import->name);
        else if (!import->library && str_glob_any(request->wanted.row->symbols, import->name))
            list_add(arena, &likely, import->name);
    }
    struct list lacking = symbols_lacking(arena, copy->file, certain);
    likely = symbols_lacking(arena, copy->file, likely);
    LIST_EACH (const char, symbol, likely)
        if (!defined_elsewhere(resolver, copy, symbol))
            list_add(arena, &lacking, symbol);
    list_sort_strings(lacking);
    return lacking;
}

static struct flaw judge_symbols(struct resolver *resolver, const struct request *request,
                                 const struct copy *copy)
{
    struct arena *arena = resolver->arena;
    LIST_EACH (const struct object, user, request->users) {
        struct flaw flaw = {.fault = FAULT_SYMBOLS,
                            .user = user,
                            .symbols = lacking_for(resolver, request, copy, user)};
        if (!flaw.symbols.count)
            continue;
        flaw.expected = judge_least_release(&copy->name, flaw.symbols);
        struct buf why = {.arena = arena};
        buf_printf(&why, "it lacks %s, which %s needs",
                   str_join(arena, flaw.symbols, ", ", SYMBOLS_SHOWN), path_base(user->path));
        const char *debut = judge_explain_driver_symbol(arena, flaw.symbols.items[0]);
        if (debut)
            buf_printf(&why, "; %s", debut);
        else if (flaw.expected.count)
            buf_printf(&why, "; that takes release %s or later", flaw.expected.text);
        flaw.why = buf_finish(&why);
        return flaw;
    }
    return (struct flaw){0};
}

struct flaw judge(struct resolver *resolver, const struct request *request, struct copy *copy)
{
    struct flaw flaw = {0};
    if (!copy->name.row || !request->wanted.row || !elf_is_library(copy->file))
        return flaw;
    if (copy_is_stub(resolver, copy))
        return (struct flaw){.fault = FAULT_STUB, .why = "it is a stub, good only for linking"};
    if (catalogue_is(&copy->name, ROW_BUILTINS))
        flaw = judge_builtins(resolver, request, copy);
    else if (catalogue_is(&copy->name, ROW_KERNEL))
        flaw = judge_driver(resolver, copy);
    else if (copy->name.row->family)
        flaw = judge_family(resolver, request, copy);
    return flaw.fault ? flaw : judge_symbols(resolver, request, copy);
}
