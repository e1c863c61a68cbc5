#include "doctor/doctor.h"

#include "doctor/checks/checks.h"
#include "doctor/input/input.h"
#include "doctor/verdict.h"

static struct facts *gather(struct arena *arena, const struct environment *environment,
                            const struct inputs *inputs)
{
    struct facts *facts = facts_new(arena, environment, inputs->target);
    facts->command = inputs->command;
    facts->is_of_this_shell = !inputs->journal || inputs->command;
    if (!inputs->paths.count && !inputs->link_lines.count && !inputs->pids.count &&
        !inputs->journal)
        input_environment(facts);
    input_files(facts, inputs->paths);
    LIST_EACH (const char, line, inputs->link_lines)
        input_link_line(facts, line);
    LIST_EACH (const char, pid, inputs->pids)
        input_pid(facts, pid);
    if (inputs->journal)
        input_journal(facts, inputs->journal);
    if (inputs->with_probe)
        input_probe(facts);
    else if (!inputs->target && !inputs->journal &&
             (facts->builds.count || facts->is_of_any_program))
        input_gpus(facts);
    lookups_settle(facts);
    return facts;
}

const struct report *doctor_examine(struct arena *arena, const struct environment *environment,
                                    const struct inputs *inputs)
{
    struct report *report = checks_run(gather(arena, environment, inputs));
    if (verdict_lacks_a_cause(report)) {
        input_kernel_trial(report->facts);
        report = checks_run(report->facts);
    }
    verdict_settle(report);
    report_finish(report);
    return report;
}
