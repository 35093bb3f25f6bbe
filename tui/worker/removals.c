/* The job that carries out the rule remove_discarded. */
#include "ward/store/triage/removals.h"

#include "ward/io/log.h"
#include "ward/transport/target.h"
#include "ward/worker/jobs.h"

static const Duration IDLE = 2 * G_TIME_SPAN_SECOND;

/* What cannot be removed now is offered again later. */
static bool remove_due(Job *job, Targets *targets, const Rows *due, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Id));
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_null_terminated(1, NULL, true);
    const Target *failed = NULL;
    for (guint i = 0; i < due->len && job_sleep(job, 0); i++) {
        const Removal *removal = removal_at(due, i);
        Target *target = targets_get(
            targets, (TargetName){removal->transport, removal->cluster, removal->target});
        if (!target || !target->ops->remove || target == failed)
            continue;
        g_autoptr(GError) trouble = NULL;
        const char *reason = target->ops->remove(target, removal->reference, &trouble);
        if (reason) {
            g_array_append_val(entries, removal->entry);
            g_ptr_array_add(reasons, (gpointer)reason);
        } else {
            log_warn("cannot remove discarded work", LOG_TEXT("target", target->name),
                     LOG_TEXT("problem", trouble->message));
            failed = target;
        }
    }
    return entries->len == 0 ||
           removals_end(job_hospital(job), entries, (const char *const *)reasons->pdata, error);
}

bool removals_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    for (bool more = true; job_next(job, more ? 0 : IDLE);) {
        g_autoptr(Rows) due = removals_next(job_hospital(job), error);
        if (!due || !remove_due(job, targets, due, error))
            return false;
        more = due->len > 0;
    }
    return true;
}
