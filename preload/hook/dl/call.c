#include "hook/dl/call.h"

#include "log/log.h"

#include <stdatomic.h>

static void log_notices_once(const struct call *call)
{
    static atomic_flag errors_told = ATOMIC_FLAG_INIT;
    struct list errors = call->snapshot->resolver.rules->errors;
    if (errors.count && !atomic_flag_test_and_set(&errors_told))
        log_notices(call->start->log, errors);
    log_notices(call->start->log, call->snapshot->notices);
}

static void log_one(const struct call *call, const struct lookup *lookup, struct outcome outcome)
{
    if (!lookup->decision.needed)
        hook_logged = log_lookup(call->start->log, call_event(call), &lookup->decision, outcome,
                                 call->described);
    else if (plan_tells(lookup))
        log_lookup(call->start->log, EVENT_NEEDED, &lookup->decision, outcome, call->described);
}

void call_log(const struct call *call, struct outcome actual)
{
    log_notices_once(call);
    LIST_EACH (const struct lookup, lookup, call->plan.lookups) {
        struct outcome outcome = plan_outcome(&call->plan, lookup);
        if (!outcome.result && (decision_changes(&lookup->decision) || !lookup->decision.needed))
            outcome = actual;
        log_one(call, lookup, outcome);
    }
}

void call_log_failure(const struct call *call, const char *error)
{
    LIST_EACH (const struct lookup, lookup, call->plan.lookups)
        if (lookup->decision.answer.action == ACTION_REDIRECT &&
            !plan_outcome(&call->plan, lookup).result)
            log_one(call, lookup,
                    (struct outcome){RESULT_FAILED, .error = error, .retracts = true});
}
