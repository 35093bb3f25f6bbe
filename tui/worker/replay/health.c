#include "health.h"

#include "inputs.h"
#include "ward/store/approval/batch_checks.h"
#include "ward/transport/hook/hook_target.h"

#include <inttypes.h>

static const Duration BETWEEN_QUESTIONS = 5 * G_TIME_SPAN_SECOND;
static const Duration LONGEST_PAUSE = 5 * G_TIME_SPAN_MINUTE;

static Outcome *ask(Job *job, Target *hook, Id batch)
{
    if (hook_target_spec(hook)->smtp)
        return outcome_new(OUTCOME_REFUSED, "a mail cannot answer");
    char *number = g_strdup_printf("%" PRId64, batch);
    g_autoptr(GBytes) id = g_bytes_new_take(number, strlen(number));
    g_autoptr(Record) call = record_new(NULL, NULL);
    record_add_header(call, "batch", id);
    return hook_target_ask(hook, call, job_stopping(job));
}

bool health_ask(Job *job, Targets *targets, const BatchRow *batch, bool *healthy, GError **error)
{
    Hospital *hospital = job_hospital(job);
    Target *hook = targets_hook(targets, batch->when_healthy);
    bool claimed = false;
    bool as_planned = false;
    *healthy = false;
    if (hook && !batch_checks_claim_health(hospital, batch->id, job_once(job), &claimed, error))
        return false;
    if (claimed && !inputs_hold_hooks(hospital, targets, batch->id, &as_planned, error))
        return false;
    if (!as_planned)
        return true;

    g_autoptr(Outcome) answer = ask(job, hook, batch->id);
    *healthy = answer->kind == OUTCOME_OK;
    if (*healthy)
        return true;
    g_autofree char *reason = mask_text(hospital_rules(hospital)->mask, answer->reason);
    g_autofree char *waiting_for = g_strdup_printf(
        "hook %s to say that the downstream is healthy; last: %s", batch->when_healthy, reason);
    return batch_checks_postpone(hospital, batch->id, waiting_for,
                                 CLAMP(answer->retry_after, BETWEEN_QUESTIONS, LONGEST_PAUSE),
                                 error);
}
