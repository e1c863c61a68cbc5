/* Copies that load, and may fail later. */
#include "doctor/checks/checks.h"
#include "doctor/facts/ownership.h"
#include "doctor/fixes/remedies.h"

enum {
    FIRST_STRICT_GLIBC = 41
};

void check_hidden_copies(struct report *report)
{
    LIST_EACH (const struct lookup_context, context, report->facts->lookups) {
        const struct lookup *lookup = context->lookup;
        if (!context->hidden)
            continue;
        struct library *old = facts_library(report->facts, lookup->found.file->path);
        struct finding *finding =
            report_add(report, FINDING_SHADOWED, SEVERITY_WARNING,
                       "%s of release %s hides release %s, which %s comes with", old->file->path,
                       library_version_text(old), library_version_text(context->hidden),
                       path_base(lookup->decision.caller));
        finding->library = lookup->decision.name;
        finding->subject = lookup->decision.caller;
        finding_add_evidence(finding, "%s comes ahead of %s",
                             facts_via(report->facts, &lookup->decision.found),
                             context->hidden->file->path);
        remedy_reach(context, finding, context->hidden->file->path);
        report_set_cause(report, finding,
                         str_printf(report->arena, "entry %s", lookup->found.entry.dir));
    }
}

void check_clashes(struct report *report)
{
    LIST_EACH (const struct clash, clash, report->facts->clashes) {
        const struct decision *old = &clash->first->lookup->decision;
        const struct decision *new = &clash->later->lookup->decision;
        if (old->rule || new->rule)
            continue;
        bool named = clash->first->source == SOURCE_NAMED && clash->later->source == SOURCE_NAMED;
        struct finding *finding =
            report_add(report, FINDING_SHADOWED, named ? SEVERITY_ERROR : SEVERITY_WARNING,
                       "if %s loads first, %s gets its %s: %s", old->caller, new->caller, old->name,
                       facts_reason(report->facts, clash->fault));
        finding->library = old->name;
        finding_add_evidence(finding, "%s loads %s, through %s", path_base(old->caller),
                             old->found.file.path, facts_via(report->facts, &old->found));
        finding_add_evidence(finding, "by itself, %s would load %s", path_base(new->caller),
                             new->found.file.path);
        fix_advise(finding,
                   "With libcudaresolve.so preloaded, a redirect rule gives both the newer copy.");
        fix_add(finding, (struct fix){FIX_REDIRECT, old->name, .value = new->found.file.path});
    }
}

void check_stacks(struct report *report)
{
    LIST_EACH (const struct lookup_context, context, report->facts->lookups) {
        const struct elf_file *file = context->lookup->found.file;
        if (!file || !file->executable_stack || !context->lookup->decision.cuda)
            continue;
        bool is_refused = report->facts->machine->glibc_minor >= FIRST_STRICT_GLIBC &&
                          !context->is_at_start && context->source < SOURCE_MAPPED;
        const char *tunables = facts_variable(report->facts, "GLIBC_TUNABLES");
        bool is_allowed = tunables && strstr(tunables, "glibc.rtld.execstack=2");
        struct finding *finding = report_add(report, FINDING_EXECUTABLE_STACK,
                                             is_allowed   ? SEVERITY_NOTE
                                             : is_refused ? SEVERITY_ERROR
                                                          : SEVERITY_WARNING,
                                             "%s asks for an executable stack", file->path);
        finding_add_evidence(finding,
                             "SELinux, and dlopen from glibc 2.41 on, refuse to load such a file");
        bool may_edit = ownership_allows_edit(&report->facts->sites, file->path);
        if (may_edit && !remedy_patchelf_has(report->facts, "--clear-execstack"))
            fix_advise(finding, "With patchelf 0.18 or later: patchelf --clear-execstack %s",
                       file->path);
        else if (may_edit) {
            fix_edit(finding,
                     fix_command(report->arena, "patchelf", "--clear-execstack", file->path, NULL),
                     (struct file_change){EDIT_STACK, .path = file->path});
            continue;
        }
        fix_advise(finding,
                   "Install a later release of %s. Until then, GLIBC_TUNABLES can allow it on "
                   "glibc 2.41 or later.",
                   path_base(file->path));
        fix_add(finding,
                (struct fix){FIX_PREPEND, "GLIBC_TUNABLES", .value = "glibc.rtld.execstack=2"});
    }
}
