#include "policy/selection.h"

#include "cuda/driver.h"
#include "places/places.h"
#include "policy/answer.h"
#include "policy/candidate.h"
#include "policy/override.h"

struct selection {
    struct resolver *resolver;
    const struct request *request;
    struct answer answer;
    struct list rejected_files;
    bool optional;           /* a dlopen that may only be testing what there is */
    bool own_places_only;    /* the requester will ask again with a shorter name */
    bool other_major_in_use; /* the program has another major within its own reach */
    struct release module;   /* if known, only this version will do outside explicit places */
};

static void reject(struct selection *selection, const struct library *library,
                   const struct reason *reason)
{
    struct arena *arena = selection->resolver->arena;
    LIST_EACH (const struct elf_file, file, selection->rejected_files)
        if (file == library->file || elf_same_file(file, library->file))
            return;
    list_add(arena, &selection->rejected_files, library->file);
    list_add(arena, &selection->answer.rejected, rejection_new(arena, library->file->path, reason));
}

static const struct reason *objection(struct selection *selection, const struct place *place,
                                      struct library *library)
{
    struct arena *arena = selection->resolver->arena;
    const struct reason *reason = candidate_check(selection->resolver, selection->request, library);
    if (reason)
        return reason;
    if ((place->flags & PLACE_AMBIENT) && selection->optional && selection->other_major_in_use)
        return REASON(arena, REASON_OWN_MAJOR);
    if (selection->module.count && !(place->flags & PLACE_EXPLICIT) &&
        release_compare(library_version(library), &selection->module, 3) != 0)
        return REASON(arena, REASON_NOT_THE_MODULES);
    return NULL;
}

/* 2 for the very name that is asked for, 1 for any other but a vendored one. */
static int name_rank(const struct selection *selection, const struct library *library)
{
    const char *name = path_base(library->file->path);
    return str_equal(name, path_base(selection->request->name)) ? 2 : !catalogue_name(name).hashed;
}

/* The libraries among the paths that fit and have the best names. */
static struct list best_candidates(struct selection *selection, const struct place *place,
                                   struct list paths)
{
    const struct libname *wanted = &selection->request->wanted;
    struct list best = {0};
    int best_rank = 0;
    LIST_EACH (const char, path, paths) {
        struct libname name = catalogue_name(path);
        if (!catalogue_related(wanted, &name))
            continue;
        struct library *library = library_at(selection->resolver->inventory, path);
        const struct reason *reason = objection(selection, place, library);
        if (reason) {
            selection->other_major_in_use |=
                (place->flags & PLACE_IN_USE) && elf_is_library(library->file) &&
                release_compare(&library->name.version, &wanted->version, 1) != 0;
            reject(selection, library, reason);
            continue;
        }
        int rank = name_rank(selection, library);
        if (rank > best_rank)
            best.count = 0;
        if (rank >= best_rank) {
            best_rank = rank;
            list_add(selection->resolver->arena, &best, library);
        }
    }
    return best;
}

/* True if taking either of the two would be a guess. */
static bool are_rivals(const struct place *place, struct library *a, struct library *b)
{
    if (elf_same_file(a->file, b->file))
        return false;
    if (release_compare(&a->name.version, &b->name.version, 1) != 0)
        return true;
    int parts = catalogue_opener_parts(&a->name);
    return !(place->flags & PLACE_ORDERED) &&
           release_compare(library_version(a), library_version(b), parts ? parts : RELEASE_PARTS) !=
               0;
}

static struct list distinct_releases(struct arena *arena, const struct place *place,
                                     struct list libraries)
{
    struct list rivals = {0};
    LIST_EACH (struct library, library, libraries) {
        bool is_new = true;
        LIST_EACH (struct library, rival, rivals)
            is_new &= are_rivals(place, rival, library);
        if (is_new)
            list_add(arena, &rivals, library);
    }
    return rivals;
}

static bool select_in_root(void *context, const struct place *place, const struct root *root,
                           struct list paths)
{
    struct selection *selection = context;
    struct resolver *resolver = selection->resolver;
    struct answer *answer = &selection->answer;
    if (selection->own_places_only && !(place->flags & (PLACE_OWN | PLACE_EXPLICIT)))
        return true;
    struct list rivals =
        distinct_releases(resolver->arena, place, best_candidates(selection, place, paths));
    if (rivals.count == 1) {
        const struct elf_file *file = ((struct library *)rivals.items[0])->file;
        answer->action = ACTION_REDIRECT;
        answer->basis = BASIS_PLACE;
        answer->file = answer_file(resolver, selection->request, file->path, file);
        answer->place = place->label;
        answer->subject = root->subject ? str_copy(resolver->arena, root->subject) : NULL;
    } else if (rivals.count > 1) {
        answer->basis = BASIS_TIE;
        LIST_EACH (struct library, rival, rivals)
            reject(selection, rival,
                   REASON(resolver->arena, REASON_TIE, .has = *library_version(rival)));
    }
    return rivals.count > 0;
}

static bool asks_again(struct resolver *resolver, const struct request *request)
{
    const struct libname *wanted = &request->wanted;
    const struct library *requester = library_of(resolver->inventory, request->requester);
    return catalogue_family(wanted)->tries_longer_names && wanted->version.count > 1 && requester &&
           requester->name.row->family == wanted->row->family;
}

static struct answer search(struct resolver *resolver, const struct request *request,
                            enum reason_code fault, struct release module)
{
    struct place_query query = request_query(resolver, request);
    bool optional =
        fault == REASON_NOT_FOUND && !request->needed && !catalogue_opener_parts(&request->wanted);
    struct selection selection = {.resolver = resolver,
                                  .request = request,
                                  .answer.basis = BASIS_NO_COPY,
                                  .optional = optional,
                                  .own_places_only = optional && asks_again(resolver, request),
                                  .module = module};
    query.named_roots = override_roots(resolver, request);
    places_search(&query, select_in_root, &selection);
    return selection.answer;
}

struct answer selection_make(struct resolver *resolver, const struct request *request,
                             enum reason_code fault)
{
    struct answer answer = {0};
    /* In place of a driver that the module refuses, the module's own is the surest. */
    if (fault == REASON_KERNEL_MODULE)
        answer = search(resolver, request, fault, driver_module_release(resolver->arena));
    if (answer.action != ACTION_REDIRECT)
        answer = search(resolver, request, fault, (struct release){0});
    return answer;
}
