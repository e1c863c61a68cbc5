/* Loading a file on paper, with the library's own planner, and drawing the tree of it. */
#include "base/path.h"
#include "doctor/evidence/opens.h"

struct trial {
    struct doctor *doctor;
    struct resolver *resolver;
    enum standing standing;
    struct list objects, nodes; /* in step: the node that each object's lookups go under */
    struct list optional;       /* the objects that the process can do without */
};

static struct node *node_for(const struct trial *trial, const struct object *object)
{
    for (size_t i = 0; i < trial->objects.count; i++)
        if (trial->objects.items[i] == object)
            return trial->nodes.items[i];
    return NULL;
}

static void bind_node(struct trial *trial, const struct object *object, struct node *node)
{
    if (!object || node_for(trial, object))
        return;
    list_add(trial->doctor->arena, &trial->objects, object);
    list_add(trial->doctor->arena, &trial->nodes, node);
}

static struct object *object_of(struct trial *trial, const struct step *step)
{
    const struct elf_file *file = step->withdrawn ? step->withdrawn : step->replacement;
    file = file ? file : step->found.file;
    return file ? process_find_file(trial->resolver->process, file) : NULL;
}

static void draw(struct trial *trial, const struct step *step)
{
    struct resolver *resolver = trial->resolver;
    struct node *parent = node_for(trial, step->request.requester);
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
    bind_node(trial, object_of(trial, step), node);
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

static void take_plan(struct trial *trial, const struct plan *plan, enum want want, bool at_start)
{
    struct doctor *doctor = trial->doctor;
    LIST_EACH (struct step, step, plan->steps) {
        struct object *object = object_of(trial, step);
        if (step->rule && !step->flaw.fault)
            step->flaw = decide_flaw(trial->resolver, step);
        if (want != WANT_OPTIONAL || step->decision.found || step->replacement)
            draw(trial, step);
        if (object && want == WANT_OPTIONAL && !object->resident)
            list_add(doctor->arena, &trial->optional, object);
        bool dispensable = list_has(trial->optional, step->request.requester);
        check_lookup(doctor, step, dispensable ? STANDING_FOUND : trial->standing, want, at_start);
        check_shadowing_note(doctor, step, trial->standing);
    }
    LIST_EACH (struct object, object, trial->resolver->process->objects)
        object->resident = true;
}

static bool has_loaded(struct trial *trial, const char *name)
{
    struct libname wanted = catalogue_name(name);
    LIST_EACH (const struct object, object, trial->resolver->process->objects) {
        const struct copy *copy = copy_of(trial->resolver, object);
        if (copy && str_equal(copy->name.stem, wanted.stem))
            return true;
    }
    return false;
}

/* A program tries several names for one library, so those that glibc finds go first; once one is
 * loaded, the others are only questions. */
static void take_opens(struct trial *trial, struct object *requester, struct list opens)
{
    struct list done = {0};
    for (int pass = 0; pass < 2; pass++) {
        LIST_EACH (const struct future_open, open, opens) {
            struct found found = search_find(trial->resolver->process, requester, open->name);
            if (list_has(done, open) || (pass == 0 && !search_path_of(&found)))
                continue;
            list_add(trial->doctor->arena, &done, open);
            bool spare = open->want == WANT_GUESSED && has_loaded(trial, open->name);
            if (list_has_string(requester->links.needed, open->name) || (spare && found.file))
                continue;
            struct plan plan = plan_open(trial->resolver, requester, open->name);
            take_plan(trial, &plan, spare ? WANT_OPTIONAL : open->want, false);
        }
    }
}

static bool is_system_file(struct doctor *doctor, const char *path)
{
    struct list dirs = machine_default_dirs(&doctor->machine);
    return list_has_string(dirs, path_dir(doctor->arena, path));
}

/* Follows what the objects from index `first` on open at run time, and ends the trial. */
static void finish(struct trial *trial, size_t first, struct node *root)
{
    struct doctor *doctor = trial->doctor;
    struct process *process = trial->resolver->process;
    for (size_t i = first; i < process->objects.count; i++) {
        struct object *object = process->objects.items[i];
        bool read_strings = trial->standing != STANDING_FOUND &&
                            (i == first || !is_system_file(doctor, object->path));
        take_opens(trial, object, opens_of(doctor, object, read_strings));
        if (copy_of(trial->resolver, object))
            table_first_time(doctor->arena, &doctor->examined,
                             copy_of(trial->resolver, object)->real);
    }
    if (prune(root)) {
        list_add(doctor->arena, &doctor->trees, root);
        check_driver(doctor, trial->standing);
    }
}

static struct node *start(struct trial *trial, const char *name, const struct object *object)
{
    struct node *root = ARENA_NEW(trial->doctor->arena, struct node);
    root->name = name;
    root->path = object && *object->path ? object->path : NULL;
    bind_node(trial, object, root);
    return root;
}

void check_load_program(struct doctor *doctor, const char *path, enum standing standing)
{
    struct trial trial = {.doctor = doctor, .resolver = &doctor->resolver, .standing = standing};
    struct node *root = start(&trial, path, doctor_imagine(doctor, path)->program);
    if (root->path && !table_first_time(doctor->arena, &doctor->examined, root->path) &&
        standing != STANDING_NAMED)
        return;
    struct plan plan = plan_program(trial.resolver);
    take_plan(&trial, &plan, WANT_REQUIRED, true);
    finish(&trial, 0, root);
}

void check_load_library(struct doctor *doctor, const char *host, const char *path,
                        enum standing standing)
{
    struct trial trial = {.doctor = doctor, .resolver = &doctor->resolver, .standing = standing};
    struct process *process = doctor_imagine(doctor, host);
    plan_program(trial.resolver);
    LIST_EACH (struct object, object, process->objects)
        object->resident = true;
    size_t first = process->objects.count;
    const char *absolute = path_absolute(doctor->arena, path);
    struct plan plan = plan_open(trial.resolver, process->program, absolute ? absolute : path);
    if (!plan.root || plan.root->resident)
        return;
    struct node *root = start(&trial, path, plan.root);
    struct copy *copy = copy_of(trial.resolver, plan.root);
    root->cuda = copy != NULL;
    root->release = copy ? copy_release_text(trial.resolver, copy) : NULL;
    take_plan(&trial, &plan, WANT_REQUIRED, false);
    finish(&trial, first, root);
}

void check_load_names(struct doctor *doctor, struct list names)
{
    struct trial trial = {.doctor = doctor, .resolver = &doctor->resolver};
    struct node *all = start(&trial, "Any program, in this environment", NULL);
    size_t trees = doctor->trees.count;
    LIST_EACH (const char, name, names) {
        trial = (struct trial){.doctor = doctor, .resolver = &doctor->resolver};
        struct object *program = doctor_imagine(doctor, NULL)->program;
        struct found found = search_find(trial.resolver->process, program, name);
        if (found.file &&
            table_get(&doctor->examined, copy_at(trial.resolver, found.file->path)->real))
            continue;
        struct node *root = start(&trial, name, program);
        struct plan plan = plan_open(trial.resolver, program, name);
        take_plan(&trial, &plan, WANT_REQUIRED, false);
        finish(&trial, 1, root);
        list_extend(doctor->arena, &all->children, root->children);
    }
    doctor->trees.count = trees;
    list_add(doctor->arena, &doctor->trees, all);
}
