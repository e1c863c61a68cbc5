#include "doctor/python/python.h"

#include "doctor/loading/loading.h"
#include "knowledge/wheels.h"

enum {
    MAX_FILE_SIZE = 65536
};

static bool has_gpu_files(struct facts *facts, const struct distribution *distribution,
                          bool by_name)
{
    LIST_EACH (const char, path, distribution->files) {
        if (by_name && str_glob_any("*cuda* *hip* *rocm* *vulkan* *sycl*", path_base(path)))
            return true;
        LIST_EACH (const char, name, facts_file(facts, path)->links.needed)
            if (catalogue_knows(name) || str_glob_any("*_cuda* *hip*", name))
                return true;
    }
    return false;
}

/* That of the runtime's wheel among its requirements, in an extra too; or 0. */
static int major_required(struct arena *arena, const struct distribution *distribution)
{
    int cuda;
    LIST_EACH (const struct requirement, requirement, distribution->requirements)
        if (wheels_row_of(arena, requirement->name, &cuda) == catalogue_name("libcudart.so").row)
            return cuda;
    return 0;
}

static struct framework describe(struct facts *facts, const struct distribution *distribution,
                                 const struct framework_row *row)
{
    struct arena *arena = facts->arena;
    const char *text =
        row->file
            ? file_read(arena, path_join(arena, distribution->site->dir, row->file), MAX_FILE_SIZE)
                  .bytes
            : NULL;
    const char *at = text ? strstr(text, row->mark) : NULL;
    at = at ? at + strlen(row->mark) + strcspn(at + strlen(row->mark), "0123456789\n)") : "";
    struct framework framework = {distribution, row, .cuda = release_parse(at, NULL)};
    int cuda = framework.cuda.count ? 0 : distribution_cuda(facts->machine, distribution);
    if (!cuda && !framework.cuda.count && text && strstr(text, "'is_cuda_build', True"))
        cuda = major_required(arena, distribution);
    for (int major = WHEELS_FIRST_MAJOR; row->plugin && major <= WHEELS_LAST_MAJOR + 1; major++)
        cuda = site_find(distribution->site, frameworks_for_major(arena, row->plugin, major))
                   ? major
                   : cuda;
    if (cuda || framework.cuda.count > 2)
        framework.cuda = cuda ? release_parse(str_printf(arena, "%d", cuda), NULL)
                              : release_cut(&framework.cuda, 2);
    framework.is_for_cpu = !framework.cuda.count && row->for_cpu &&
                           str_glob(row->for_cpu, distribution->name) &&
                           (text || distribution->files.count || row->plugin) &&
                           !has_gpu_files(facts, distribution, !row->plugin);
    return framework;
}

int frameworks_major_of(struct facts *facts, const struct distribution *distribution)
{
    const struct framework_row *row = distribution ? frameworks_row(distribution->name) : NULL;
    return row ? describe(facts, distribution, row).cuda.part[0] : 0;
}

/* Two builds of one package may be installed over each other. Returns false if the other has won.
 */
static bool find_twin(struct framework *framework)
{
    const struct distribution *own = framework->distribution;
    LIST_EACH (const struct distribution, other, own->site->distributions)
        if (other != own && frameworks_row(other->name) == framework->row &&
            (other->overlaps.count || own->overlaps.count))
            framework->twin = other;
    LIST_EACH_OF (const char, path, framework->twin ? framework->twin->files : (struct list){0})
        if (list_has_string(own->files, path) && distribution_file_differs(framework->twin, path))
            return true;
    return !framework->twin;
}

/* The build for CUDA that a later site has of the same module; or NULL. */
static const struct distribution *hidden_by(struct facts *facts, const struct framework *framework)
{
    const struct distribution *own = framework->distribution;
    bool is_later = false;
    LIST_EACH (const struct site, site, own->site->visible) {
        const struct distribution *other = site_namesake(facts->arena, site, own);
        if (is_later && frameworks_major_of(facts, other))
            return other;
        is_later |= site == own->site;
    }
    return NULL;
}

static const char *file_that_wants(const struct facts *facts, const struct framework *framework)
{
    const char *pattern = str_printf(facts->arena, "lib%s_cuda*.so", framework->distribution->name);
    LIST_EACH (const struct lookup_context, context, facts->loading->lookups)
        if (context->fault && context->lookup->request.needed &&
            str_glob(pattern, context->lookup->request.name))
            return context->lookup->decision.caller;
    return NULL;
}

void frameworks_settle(struct facts *facts)
{
    LIST_EACH (const struct distribution, distribution, facts->python->distributions) {
        const struct framework_row *row = frameworks_row(distribution->name);
        struct framework framework =
            row ? describe(facts, distribution, row) : (struct framework){0};
        if (!row || (framework.is_for_cpu && !find_twin(&framework)))
            continue;
        framework.wanted_by = framework.is_for_cpu ? file_that_wants(facts, &framework) : NULL;
        framework.hidden = framework.is_for_cpu ? hidden_by(facts, &framework) : NULL;
        LIST_ADD_COPY(facts->arena, &facts->python->frameworks, framework);
    }
}
