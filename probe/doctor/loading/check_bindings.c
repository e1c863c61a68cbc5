/* A file needs a symbol, or a symbol version, that the library which it gets does not have. */
#include "doctor/loading/loading.h"
#include "doctor/text/text.h"
#include "knowledge/torch.h"

static bool is_named(const struct facts *facts, const struct unbound *unbound)
{
    bool is_so = unbound->version && signs_name(facts, unbound->version);
    LIST_EACH (const char, symbol, unbound->symbols)
        is_so |= signs_name(facts, symbol);
    return is_so;
}

/* Users import a top-level module by its own name, whatever else its package has. */
static bool is_public(const struct module *module)
{
    const char *inside = strstr(module->path, "-packages/");
    return inside && !strchr(inside + strlen("-packages/"), '/') &&
           str_glob("*.cpython-*.so", inside);
}

bool unbound_is_companion(const struct unbound *unbound)
{
    return unbound->owner && unbound->provider && str_equal(unbound->provider->name, "torch") &&
           str_glob_any(TORCH_COMPANIONS, unbound->owner->name);
}

static enum severity severity_of_unbound(const struct report *report, const struct unbound *unbound)
{
    uint64_t traits = unbound->traits;
    if (is_named(report->facts, unbound))
        return SEVERITY_ERROR;
    if (unbound->is_lazy &&
        !((traits & ENDED_BADLY) && WEXITSTATUS(report->facts->command->status) == 127))
        return unbound->source == SOURCE_LOG ? SEVERITY_NOTE : SEVERITY_WARNING;
    if (unbound->source != SOURCE_LOG)
        return !proof_is_lacking(unbound->module, unbound->owner) || unbound_is_companion(unbound)
                   ? SEVERITY_ERROR
               : is_public(unbound->module) || (unbound->provider && unbound->module->is_listed)
                   ? SEVERITY_WARNING
                   : SEVERITY_NOTE;
    if (!(traits & LEADS_TO_CUDA) || (traits & WAS_ANSWERED))
        return (traits & FAILED_SILENTLY) && (traits & WAS_LAST) ? SEVERITY_ERROR : SEVERITY_NOTE;
    return (traits & ENDED_BADLY) || !(traits & HAS_CUDA_ANYWAY) ? SEVERITY_ERROR
                                                                 : SEVERITY_WARNING;
}

/* Wheels have plugins for libraries that a machine may have, such as MPI or libfabric. */
static bool is_plugin(const struct unbound *unbound)
{
    return unbound->source == SOURCE_DIRECTORY && unbound->owner && !unbound->provider &&
           !str_glob_any("libstdc++.so* libgcc_s.so* libgomp.so* lib[cm].so* libc10* libtorch*",
                         path_base(unbound->supplier));
}

static const char *named(struct arena *arena, const char *path, const struct distribution *owner)
{
    return owner ? str_printf(arena, "%s of %s", path_base(path), distribution_title(arena, owner))
                 : path;
}

static void add_evidence(struct report *report, struct finding *finding,
                         const struct unbound *unbound)
{
    const struct decision *decision = unbound->context && (unbound->spare || !unbound->provider)
                                          ? &unbound->context->lookup->decision
                                          : NULL;
    const struct requirement *pin =
        unbound->owner && unbound->provider
            ? distribution_requirement(unbound->owner, unbound->provider->name)
            : NULL;
    if (pin && str_after(pin->constraint, "=="))
        finding_add_evidence(finding, "%s is built for %s %s", unbound->owner->name, pin->name,
                             pin->constraint + strlen("=="));
    if (unbound->spare)
        finding_add_evidence(finding, "this copy has it: %s", unbound->spare);
    if (decision && decision->found.via != VIA_LOADED)
        finding_add_evidence(finding, "%s gets that copy through %s",
                             *decision->caller ? path_base(decision->caller) : "the program",
                             via_text(report->facts, &decision->found));
    else if (decision)
        finding_add_evidence(finding, "%s is already loaded when it is needed", unbound->supplier);
    if (unbound->newest)
        finding_add_evidence(finding, "that copy goes up to %s", unbound->newest);
    if (unbound->symbols.count > 1)
        finding_add_evidence(finding, "it lacks %s",
                             str_counted(report->arena, unbound->symbols.count - 1, "more symbol"));
    if (unbound->symbol && !str_equal(unbound->symbol, unbound->symbols.items[0]))
        finding_add_evidence(finding, "the loader calls it %s",
                             (const char *)unbound->symbols.items[0]);
    if (!str_equal(unbound->root, unbound->user))
        finding_add_evidence(finding, "so %s does not load", unbound->root);
}

void check_bindings(struct report *report)
{
    struct arena *arena = report->arena;
    LIST_EACH (const struct unbound, unbound, report->facts->loading->unbound) {
        enum severity severity = severity_of_unbound(report, unbound);
        if ((severity == SEVERITY_NOTE && !(unbound->traits & LEADS_TO_CUDA)) || is_plugin(unbound))
            continue;
        struct finding *finding = report_add(
            report, FINDING_SYMBOL_MISSING, severity, "%s needs %s%s, which %s",
            named(arena, unbound->user, unbound->owner), unbound->version ? "version " : "",
            unbound->version ? unbound->version : unbound->symbol,
            unbound->supplier
                ? str_printf(arena, "%s lacks", named(arena, unbound->supplier, unbound->provider))
                : "no library that it loads has");
        finding->library = path_base(unbound->version ? unbound->supplier : unbound->user);
        finding->package = unbound->owner && !unbound->version ? unbound->owner->name : NULL;
        finding->is_named = is_named(report->facts, unbound);
        finding_affects(finding, unbound->labels);
        add_evidence(report, finding, unbound);
        struct finding *first = check_blaming_packages(report, unbound->owner, unbound->provider);
        first = first ? first : check_blaming_packages(report, unbound->provider, NULL);
        if (first) {
            report_join(report, finding, first);
            continue;
        }
        finding->about = unbound;
        const char *file = unbound->supplier ? unbound->supplier : unbound->user;
        const char *user = unbound->provider && unbound->owner ? unbound->owner->info : NULL;
        const char *supplier = unbound->provider ? unbound->provider->info : file;
        report_blame(report, finding, (struct culprit){CULPRIT_SUPPLIER, supplier, user});
    }
}
