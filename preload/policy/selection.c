#include "policy/selection.h"

#include "base/path.h"
#include "cuda/driver.h"
#include "places/places.h"

enum {
    RIVALS_SHOWN = 4
};

struct contest {
    struct resolver *resolver;
    const struct request *request;
    struct choice choice;
    struct list seen;         /* the struct elf_file that were rejected */
    bool question;            /* a dlopen that may only be asking what there is */
    bool own_places_only;     /* the requester will ask again with a shorter name */
    bool other_major_in_use;  /* the program has another major within its own reach */
    struct release preferred; /* if known, only this release will do outside explicit places */
};

static void reject(struct contest *contest, const struct copy *copy, const char *why)
{
    struct arena *arena = contest->resolver->arena;
    LIST_EACH (const struct elf_file, file, contest->seen)
        if (file == copy->file || elf_same_file(file, copy->file))
            return;
    list_add(arena, &contest->seen, copy->file);
    rejection_add(arena, &contest->choice.rejected, copy->file->path, why);
}

static const char *objection(struct contest *contest, const struct place *place, struct copy *copy)
{
    const char *why = fit_cuda_library(contest->resolver, contest->request, copy);
    if (why)
        return why;
    if ((place->flags & PLACE_AMBIENT) && contest->question && contest->other_major_in_use)
        return "the program has another major of this library, and may ask for that next";
    if (contest->preferred.count && !(place->flags & PLACE_EXPLICIT) &&
        release_compare(copy_release(contest->resolver, copy), &contest->preferred, 3) != 0)
        return "it is not the kernel module's version";
    return NULL;
}

/* 2 for the very name that is asked for, 1 for any other but a vendored one. */
static int name_rank(const struct contest *contest, const struct copy *copy)
{
    const char *name = path_base(copy->file->path);
    return str_equal(name, path_base(contest->request->name)) ? 2 : !catalogue_name(name).hashed;
}

/* The copies in a place that fit and have the best names. */
static struct list finalists(struct contest *contest, const struct place *place)
{
    const struct libname *wanted = &contest->request->wanted;
    struct list best = {0};
    int best_rank = 0;
    LIST_EACH (const char, path, place->files) {
        struct libname name = catalogue_name(path);
        if (!catalogue_related(&name, wanted))
            continue;
        struct copy *copy = copy_at(contest->resolver, path);
        const char *why = objection(contest, place, copy);
        if (why) {
            contest->other_major_in_use |=
                (place->flags & PLACE_IN_USE) && elf_is_library(copy->file) &&
                release_compare(&copy->name.version, &wanted->version, 1) != 0;
            reject(contest, copy, why);
            continue;
        }
        int rank = name_rank(contest, copy);
        if (rank > best_rank)
            best.count = 0;
        if (rank >= best_rank) {
            best_rank = rank;
            list_add(contest->resolver->arena, &best, copy);
        }
    }
    return best;
}

static bool are_rivals(struct contest *contest, const struct place *place, struct copy *a,
                       struct copy *b)
{
    if (elf_same_file(a->file, b->file))
        return false;
    if (release_compare(&a->name.version, &b->name.version, 1) != 0)
        return true;
    int parts = catalogue_is(&a->name, ROW_BUILTINS) ? 2 : RELEASE_PARTS;
    return !(place->flags & PLACE_ORDERED) &&
           release_compare(copy_release(contest->resolver, a), copy_release(contest->resolver, b),
                           parts) != 0;
}

static bool judge_place(void *context, const struct place *place)
{
    struct contest *contest = context;
    struct resolver *resolver = contest->resolver;
    if (contest->own_places_only && !(place->flags & (PLACE_OWN | PLACE_EXPLICIT)))
        return true;
    struct list copies = finalists(contest, place);
    struct list rivals = {0};
    LIST_EACH (struct copy, copy, copies) {
        bool is_new = true;
        LIST_EACH (struct copy, rival, rivals)
            is_new &= are_rivals(contest, place, rival, copy);
        if (is_new)
            list_add(resolver->arena, &rivals, copy);
    }
    contest->choice.place = place->label;
    if (rivals.count == 1)
        contest->choice.copy = rivals.items[0];
    if (rivals.count > 1) {
        struct list words = {0};
        LIST_EACH (struct copy, copy, rivals) {
            reject(contest, copy, "another release fits equally");
            list_add(resolver->arena, &words,
                     str_printf(resolver->arena, "%s (%s)", copy->file->path,
                                copy_release(resolver, copy)->text));
        }
        contest->choice.rivals = str_join(resolver->arena, words, " and ", RIVALS_SHOWN);
    }
    return rivals.count > 0;
}

/* A copy that is loaded under another name answers best: there is then only one. */
static bool judge_loaded(struct contest *contest)
{
    struct place place = {.label = "already loaded", .flags = PLACE_ORDERED | PLACE_OWN};
    LIST_EACH (const struct object, object, contest->resolver->process->objects)
        if (copy_of(contest->resolver, object))
            list_add(contest->resolver->arena, &place.files, object->path);
    return judge_place(contest, &place);
}

static struct choice search(struct resolver *resolver, const struct request *request,
                            enum fault fault, struct release preferred)
{
    const struct libname *wanted = &request->wanted;
    const struct copy *requester = copy_of(resolver, request->requester);
    bool probing =
        fault == FAULT_MISSING && !request->needed && !catalogue_is(wanted, ROW_BUILTINS);
    struct contest contest = {
        .resolver = resolver,
        .request = request,
        .question = probing,
        .own_places_only = probing && wanted->version.count > 1 && requester &&
                           wanted->row->family == FAMILY_CUDNN &&
                           requester->name.row->family == FAMILY_CUDNN,
        .preferred = preferred,
    };
    if (!judge_loaded(&contest))
        places_search(resolver, request, judge_place, &contest);
    return contest.choice;
}

/* A choice holds for as long as the same objects are loaded. */
static const char *memo_key(struct resolver *resolver, const struct request *request)
{
    uint64_t hash = str_hash(request->needed, request->requester->path);
    LIST_EACH (const struct object, user, request->users)
        hash = str_hash(hash, user->path);
    LIST_EACH (const struct object, object, resolver->process->objects)
        hash = str_hash(hash, object->path);
    return str_printf(resolver->arena, "choice %lx %s", hash, request->name);
}

static void remember(struct resolver *resolver, const char *key, const struct choice *choice)
{
    struct list words = {0};
    list_add(resolver->arena, &words, choice->copy ? choice->copy->file->path : "");
    list_add(resolver->arena, &words, choice->place ? choice->place : "");
    list_add(resolver->arena, &words, choice->rivals ? choice->rivals : "");
    LIST_EACH (const struct rejection, rejection, choice->rejected) {
        list_add(resolver->arena, &words, rejection->path);
        list_add(resolver->arena, &words, rejection->why);
    }
    memo_put(resolver->memo, key, words);
}

/* Returns false if the file that was chosen no longer fits. */
static bool recall(struct resolver *resolver, const struct request *request, struct list words,
                   struct choice *choice)
{
    struct arena *arena = resolver->arena;
    const char *path = str_copy(arena, words.items[0]);
    choice->copy = *path ? copy_at(resolver, path) : NULL;
    choice->place = str_copy(arena, words.items[1]);
    choice->rivals = *(const char *)words.items[2] ? str_copy(arena, words.items[2]) : NULL;
    for (size_t i = 3; i + 1 < words.count; i += 2)
        rejection_add(arena, &choice->rejected, str_copy(arena, words.items[i]),
                      str_copy(arena, words.items[i + 1]));
    return !choice->copy || !fit_cuda_library(resolver, request, choice->copy);
}

struct choice choose(struct resolver *resolver, const struct request *request, enum fault fault)
{
    const char *key = resolver->remember_choices ? memo_key(resolver, request) : NULL;
    const struct list *kept = key ? memo_get(resolver->memo, key) : NULL;
    struct choice choice = {0};
    if (kept && recall(resolver, request, *kept, &choice))
        return choice;
    choice = (struct choice){0};
    if (fault == FAULT_DRIVER)
        choice = search(resolver, request, fault, driver_module_release(resolver->arena));
    if (!choice.copy)
        choice = search(resolver, request, fault, (struct release){0});
    if (key)
        remember(resolver, key, &choice);
    return choice;
}
