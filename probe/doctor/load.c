/* Loading a file on paper, with the library's own planner, and drawing the tree of it. */
#include "base/path.h"
#include "doctor/opens.h"

struct session {
    struct doctor *doctor;
    struct resolver *resolver;
    enum standing standing;
    struct list objects, nodes; /* in step: the node that each object's lookups go under */
    struct list optional;       /* the objects that the process can do without */
};

static struct node *node_for(const struct session *session, const struct object *object)
{
    for (size_t i = 0; i < session->objects.count; i++)
        if (session->objects.items[i] == object)
            return session->nodes.items[i];
    return NULL;
}

static void bind_node(struct session *session, const struct object *object, struct node *node)
{
    if (!object || node_for(session, object))
        return;
    list_add(session->doctor->arena, &session->objects, object);
    list_add(session->doctor->arena, &session->nodes, node);
}

static struct object *object_of(struct session *session, const struct step *step)
{
    const struct elf_file *file = step->withdrawn ? step->withdrawn : step->replacement;
    file = file ? file : step->found.file;
    return file ? process_find_file(session->resolver->process, file) : NULL;
}

static void draw(struct session *session, const struct step *step)
{
    struct resolver *resolver = session->resolver;
    struct node *parent = node_for(session, step->request.requester);
    struct node *node = ARENA_NEW(resolver->arena, struct node);
    *node = (struct node){.name = step->request.name,
                          .path = step->decision.found,
                          .via = step->decision.via,
                          .at_run_time = !step->request.needed,
                          .cuda = step->decision.cuda};
    if (node->cuda && node->path) {
        struct list copies = search_all(resolver->process, step->request.requester, node->name);
        node->release = copy_release_text(resolver, copy_at(resolver, node->path));
        for (size_t i = 1; i < copies.count && !step->found.loaded; i++)
            list_add(resolver->arena, &node->hides, ((struct found *)copies.items[i])->file->path);
    }
    if (parent && (!step->found.loaded || step->flaw.fault))
        list_add(resolver->arena, &parent->children, node);
    bind_node(session, object_of(session, step), node);
}

/* Keeps only the branches that lead to a CUDA library. */
static bool prune(struct node *node)
{
    size_t kept = 0;
    LIST_EACH (struct node, child, node->children)
        if (prune(child))
            node->children.items[kept++] = child;
    node->children.count = kept;
    return kept || node->cuda;
}

static void take_plan(struct session *session, const struct plan *plan, enum want want,
                      bool at_start)
{
    struct doctor *doctor = session->doctor;
    LIST_EACH (struct step, step, plan->steps) {
        struct object *object = object_of(session, step);
        if (step->rule && !step->flaw.fault)
            step->flaw = decide_flaw(session->resolver, step);
        if (want != WANT_OPTIONAL || step->decision.found || step->replacement)
            draw(session, step);
        if (object && want == WANT_OPTIONAL && !object->resident)
            list_add(doctor->arena, &session->optional, object);
        bool dispensable = list_has(session->optional, step->request.requester);
        check_lookup(doctor, step, dispensable ? STANDING_FOUND : session->standing, want,
                     at_start);
        check_shadowing_note(doctor, step, session->standing);
    }
    LIST_EACH (struct object, object, session->resolver->process->objects)
        object->resident = true;
}

static bool has_loaded(struct session *session, const char *name)
{
    struct libname wanted = catalogue_name(name);
    LIST_EACH (const struct object, object, session->resolver->process->objects) {
        const struct copy *copy = copy_of(session->resolver, object);
        if (copy && str_equal(copy->name.stem, wanted.stem))
            return true;
    }
    return false;
}

/* A program tries several names for one library, so those that glibc finds go first; once one is
 * loaded, the others are only questions. */
static void take_opens(struct session *session, struct object *requester, struct list opens)
{
    struct list done = {0};
    for (int pass = 0; pass < 2; pass++) {
        LIST_EACH (const struct future_open, open, opens) {
            struct found found = search_find(session->resolver->process, requester, open->name);
            if (list_has(done, open) || (pass == 0 && !search_path_of(&found)))
                continue;
            list_add(session->doctor->arena, &done, open);
            bool spare = open->want == WANT_GUESSED && has_loaded(session, open->name);
            if (list_has_string(requester->links.needed, open->name) || (spare && found.file))
                continue;
            struct plan plan = plan_open(session->resolver, requester, open->name);
            take_plan(session, &plan, spare ? WANT_OPTIONAL : open->want, false);
        }
    }
}

static bool is_system_file(struct doctor *doctor, const char *path)
{
    struct list dirs = machine_default_dirs(&doctor->machine);
    return list_has_string(dirs, path_dir(doctor->arena, path));
}

/* Follows what the objects from index `first` on open at run time, and ends the session. */
static void finish(struct session *session, size_t first, struct node *root)
{
    struct doctor *doctor = session->doctor;
    struct process *process = session->resolver->process;
    for (size_t i = first; i < process->objects.count; i++) {
        struct object *object = process->objects.items[i];
        bool read_strings = session->standing != STANDING_FOUND &&
                            (i == first || !is_system_file(doctor, object->path));
        take_opens(session, object, opens_of(doctor, object, read_strings));
        if (copy_of(session->resolver, object))
            table_first_time(doctor->arena, &doctor->examined,
                             copy_of(session->resolver, object)->real);
    }
    if (prune(root)) {
        list_add(doctor->arena, &doctor->trees, root);
        check_driver(doctor, session->standing);
    }
}

static struct node *start(struct session *session, const char *name, const struct object *object)
{
    struct node *root = ARENA_NEW(session->doctor->arena, struct node);
    root->name = name;
    root->path = object && *object->path ? object->path : NULL;
    bind_node(session, object, root);
    return root;
}

void check_load_program(struct doctor *doctor, const char *path, enum standing standing)
{
    struct session session = {
        .doctor = doctor, .resolver = &doctor->resolver, .standing = standing};
    struct node *root = start(&session, path, doctor_imagine(doctor, path)->program);
    if (root->path && !table_first_time(doctor->arena, &doctor->examined, root->path) &&
        standing != STANDING_NAMED)
        return;
    struct plan plan = plan_program(session.resolver);
    take_plan(&session, &plan, WANT_REQUIRED, true);
    finish(&session, 0, root);
}

void check_load_library(struct doctor *doctor, const char *host, const char *path,
                        enum standing standing)
{
    struct session session = {
        .doctor = doctor, .resolver = &doctor->resolver, .standing = standing};
    struct process *process = doctor_imagine(doctor, host);
    plan_program(session.resolver);
    LIST_EACH (struct object, object, process->objects)
        object->resident = true;
    size_t first = process->objects.count;
    const char *absolute = path_absolute(doctor->arena, path);
    struct plan plan = plan_open(session.resolver, process->program, absolute ? absolute : path);
    if (!plan.root || plan.root->resident)
        return;
    struct node *root = start(&session, path, plan.root);
    struct copy *copy = copy_of(session.resolver, plan.root);
    root->cuda = copy != NULL;
    root->release = copy ? copy_release_text(session.resolver, copy) : NULL;
    take_plan(&session, &plan, WANT_REQUIRED, false);
    finish(&session, first, root);
}

void check_load_names(struct doctor *doctor, struct list names)
{
    struct session session = {.doctor = doctor, .resolver = &doctor->resolver};
    struct node *all = start(&session, "Any program, in this environment", NULL);
    size_t trees = doctor->trees.count;
    LIST_EACH (const char, name, names) {
        session = (struct session){.doctor = doctor, .resolver = &doctor->resolver};
        struct object *program = doctor_imagine(doctor, NULL)->program;
        struct found found = search_find(session.resolver->process, program, name);
        if (found.file &&
            table_get(&doctor->examined, copy_at(session.resolver, found.file->path)->real))
            continue;
        struct node *root = start(&session, name, program);
        struct plan plan = plan_open(session.resolver, program, name);
        take_plan(&session, &plan, WANT_REQUIRED, false);
        finish(&session, 1, root);
        list_extend(doctor->arena, &all->children, root->children);
    }
    doctor->trees.count = trees;
    list_add(doctor->arena, &doctor->trees, all);
}
