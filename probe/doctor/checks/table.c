#include "doctor/checks/checks.h"

/* What a check works from: a list of the facts, which must not be empty. */
#define OF(list) offsetof(struct facts, list)
enum {
    ALWAYS,
    IN_THIS_SHELL,
    WITH_A_DRIVER,
    WITH_A_GPU,
    WITH_THE_PROBE
};

/* A finding may join an earlier one with the same cause, so the most telling come first. Rows with
 * one subject are one item of the report's "Examined" or "Skipped"; a row with none only speaks of
 * what it finds. */
static const struct {
    const char *subject;
    size_t needs;
    check *run;
} checks[] = {
    {NULL, OF(orphans), check_orphans},
    {"packages", OF(distributions), check_wheel_conflicts},
    {NULL, OF(overwritten), check_overwritten},
    {"packages", OF(distributions), check_pins},
    {NULL, OF(frameworks), check_frameworks},
    {NULL, OF(unbound), check_bindings},
    {"runfiles", OF(runfiles), check_runfiles},
    {"link order", OF(binaries), check_link_order},
    {"link commands", OF(links), check_link_inputs},
    {"library lookups", OF(lookups), check_lookups},
    {"library lookups", OF(lookups), check_hidden_copies},
    {"library lookups", OF(lookups), check_clashes},
    {"library lookups", OF(lookups), check_leaks},
    {"library lookups", OF(lookups), check_stacks},
    {NULL, OF(script_gaps), check_linker_scripts},
    {NULL, OF(conda_losses), check_conda_files},
    {NULL, OF(compile_needs), check_compile_files},
    {"packages", OF(distributions), check_requirements},
    {"the driver's release", WITH_A_DRIVER, check_driver},
    {NULL, ALWAYS, check_driver_cached},
    {"nvcc", OF(toolkits), check_toolkit},
    {NULL, OF(lacking_nvcc), check_lacking_nvcc},
    {NULL, OF(driver_imports), check_driver_symbols},
    {NULL, OF(refusals), check_refusals},
    {"the driver's answers", OF(histories), check_calls},
    {NULL, ALWAYS, check_start},
    {"GPU code", WITH_A_GPU, check_code},
    {NULL, OF(messages), check_messages},
    {NULL, OF(replaced), check_replaced},
    {NULL, OF(damaged), check_metadata},
    {NULL, OF(unread_files), check_unread_files},
    {"settings", IN_THIS_SHELL, check_preload},
    {"settings", IN_THIS_SHELL, check_settings},
    {"the probe", WITH_THE_PROBE, check_probe},
};

static bool is_at_hand(const struct facts *facts, size_t needs)
{
    if (needs > WITH_THE_PROBE)
        return ((const struct list *)(const void *)((const char *)facts + needs))->count;
    if (needs == WITH_A_DRIVER)
        return facts->target.is_named ? facts->target.release.count > 0
                                      : facts->processes.count > 0;
    if (needs == WITH_A_GPU)
        return facts->builds.count && target_has_architectures(&facts->target);
    return needs == IN_THIS_SHELL ? facts->is_of_this_shell : needs == ALWAYS || facts->probe;
}

struct report *checks_run(struct facts *facts)
{
    struct arena *arena = facts->arena;
    struct report *report = ARENA_COPY(arena, ((struct report){arena, .facts = facts}));
    struct list made = {0};
    struct list lacking = {0};
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        bool runs = is_at_hand(facts, checks[i].needs);
        list_add_unique(arena, runs ? &made : &lacking, checks[i].subject);
        if (runs)
            checks[i].run(report);
    }
    list_extend(arena, &report->examined, facts->covered);
    list_extend(arena, &report->skipped, facts->skipped);
    list_extend(arena, &report->skipped, facts->unread);
    if (facts->builds.count && !facts->command && !target_has_architectures(&facts->target))
        list_add(arena, &report->skipped,
                 "whether the GPU code fits, as no GPU is known; name one with --gpu");
    if (made.count)
        list_add(arena, &report->examined,
                 str_printf(arena, "checked: %s", str_join(arena, made, ", ", SIZE_MAX)));
    if (lacking.count)
        list_add(arena, &report->skipped,
                 str_printf(arena, "with no input to check: %s",
                            str_join(arena, lacking, ", ", SIZE_MAX)));
    return report;
}
