/* A file needs a symbol, or a symbol version, that the library which it gets does not have. */
#include "doctor/facts/bindings.h"
#include "doctor/checks/checks.h"
#include "doctor/fixes/remedies.h"

static enum severity severity_of_unbound(const struct report *report, const struct unbound *unbound)
{
    uint64_t traits = unbound->traits;
    if (unbound->is_lazy &&
        !((traits & ENDED_BADLY) && WEXITSTATUS(report->facts->command->status) == 127))
        return unbound->source == SOURCE_LOG ? SEVERITY_NOTE : SEVERITY_WARNING;
    if (unbound->source != SOURCE_LOG)
        return unbound->source == SOURCE_DIRECTORY &&
                       bindings_has_sound_part(report->facts, unbound->owner) &&
                       !check_cause_in_packages(report, unbound->owner, NULL)
                   ? SEVERITY_WARNING
                   : SEVERITY_ERROR;
    if (!(traits & LEADS_TO_CUDA) || (traits & WAS_ANSWERED))
        return (traits & ENDED_BADLY) && (traits & WAS_LAST) ? SEVERITY_ERROR : SEVERITY_NOTE;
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
        finding_add_evidence(finding, "%s would serve", unbound->spare);
    if (decision && decision->found.via != VIA_LOADED)
        finding_add_evidence(finding, "%s gets that copy through %s",
                             *decision->caller ? path_base(decision->caller) : "the program",
                             facts_via(report->facts, &decision->found));
    else if (decision)
        finding_add_evidence(finding, "%s is loaded by then", unbound->supplier);
    if (unbound->newest)
        finding_add_evidence(finding, "that copy goes up to %s", unbound->newest);
    if (unbound->symbols.count > 1)
        finding_add_evidence(finding, "%zu more symbols are missing", unbound->symbols.count - 1);
    if (unbound->symbol && !str_equal(unbound->symbol, unbound->symbols.items[0]))
        finding_add_evidence(finding, "the loader calls it %s",
                             (const char *)unbound->symbols.items[0]);
    if (!str_equal(unbound->root, unbound->user))
        finding_add_evidence(finding, "so %s does not load", unbound->root);
}

static void mend(struct report *report, struct finding *finding, const struct unbound *unbound)
{
    struct arena *arena = report->arena;
    const char *cause = check_cause_in_packages(report, unbound->owner, unbound->provider);
    const char *who = unbound->owner ? unbound->owner->name : path_base(unbound->user);
    if (cause) {
        finding->mended_by = table_get(&report->by_cause, cause);
    } else if (unbound->version && str_after(unbound->version, "GLIBC_")) {
        fix_advise(finding,
                   "%s is built for glibc %s or later, which cannot be added to a system. Use a "
                   "build for an older one, build it here, or run it in a container.",
                   who, strchr(unbound->version, '_') + 1);
    } else if (unbound->spare) {
        remedy_reach_other(unbound->context, finding, unbound->spare);
    } else if (unbound->provider) {
        fix_advise(finding,
                   "%s is built against another release of %s, or another C++ ABI. Install a build "
                   "of it for %s, or rebuild it here:",
                   who, unbound->provider->name, distribution_title(arena, unbound->provider));
        fix_advise(
            finding,
            "  pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation %s",
            unbound->owner ? str_printf(arena, "--no-binary %s %s", who, who) : "SOURCE");
    } else if (unbound->supplier) {
        fix_advise(finding, "Install a later %s%s, or rebuild %s against this one.",
                   path_base(unbound->supplier),
                   !str_after(path_base(unbound->supplier), "libstdc++") ? ""
                   : install_env_is_conda(unbound->context->env)
                       ? " (conda-forge's libstdcxx-ng)"
                       : ", as a newer GCC or its module has",
                   who);
    } else {
        fix_advise(finding,
                   "Load the library that defines it first, or rebuild %s against the libraries "
                   "that are here.",
                   who);
    }
}

void check_bindings(struct report *report)
{
    struct arena *arena = report->arena;
    LIST_EACH (const struct unbound, unbound, report->facts->unbound) {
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
        add_evidence(report, finding, unbound);
        mend(report, finding, unbound);
        report_set_cause(report, finding,
                         str_printf(arena, "unbound %s %s",
                                    unbound->provider && unbound->owner ? unbound->owner->info : "",
                                    unbound->provider   ? unbound->provider->info
                                    : unbound->supplier ? unbound->supplier
                                                        : unbound->user));
    }
}
