/* The jobs that are one bounded SQL call, made again for as long as it finds work. */
#include "ward/store/audit/audit.h"
#include "ward/store/automation/policies.h"
#include "ward/store/causes/causes.h"
#include "ward/store/triage/triage.h"
#include "ward/worker/jobs.h"

typedef bool (*Chore)(Hospital *hospital, int64_t *done, GError **error);

static bool repeat(Job *job, Chore chore, GError **error)
{
    int64_t done = 1;
    while (job_next(job, done > 0 ? 0 : G_TIME_SPAN_SECOND)) {
        if (!chore(job_hospital(job), &done, error))
            return false;
    }
    return true;
}

bool waking_job(Job *job, GError **error)
{
    return repeat(job, triage_wake, error);
}

bool chain_job(Job *job, GError **error)
{
    return repeat(job, chain_extend, error);
}

/* `rules apply` renews only the causes that its admin may read. `followed` is a version of the
 * rules. */
static bool renew_causes(Hospital *hospital, int64_t *followed, GError **error)
{
    const int64_t version = hospital_info(hospital)->rules_version;
    if (version == *followed || !hospital_rules(hospital)->has_teams)
        return true;
    if (!causes_reclassify(hospital, error) || !causes_mask(hospital, error))
        return false;
    *followed = version;
    return true;
}

bool policies_job(Job *job, GError **error)
{
    bool worked = true;
    int64_t followed = NONE;
    while (job_next(job, worked ? 0 : 250 * G_TIME_SPAN_MILLISECOND)) {
        if (!renew_causes(job_hospital(job), &followed, error) ||
            !policies_step(job_hospital(job), &worked, error))
            return false;
    }
    return true;
}
