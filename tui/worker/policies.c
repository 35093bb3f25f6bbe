#include "ward/store/automation/policies.h"

#include "ward/worker/jobs.h"

static const Duration IDLE = 250 * G_TIME_SPAN_MILLISECOND;

bool policies_job(Job *job, GError **error)
{
    bool worked = true;
    while (job_next(job, worked ? 0 : IDLE)) {
        if (!policies_step(job_hospital(job), &worked, error))
            return false;
    }
    return true;
}
