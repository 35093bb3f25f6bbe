/* Reads the declared fields that intake did not, in passes over the entries that are due. */
#include "ward/core/rules/route_fields.h"
#include "ward/io/log.h"
#include "ward/store/fields/keeping.h"
#include "ward/worker/jobs.h"

/* A registry or a decoder that failed may have come back. */
static const Duration AGAIN_EVERY = 5 * G_TIME_SPAN_MINUTE;

static bool pass(Job *job, bool again, int64_t *kept, GError **error)
{
    for (Id after = 0;;) {
        g_autoptr(GArray) due = keeping_due(job_hospital(job), after, again, error);
        if (!due || due->len == 0)
            return due != NULL;
        for (guint done = 0; done < due->len; done += KEEPING_STEP) {
            g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Id));
            g_array_append_vals(ids, &g_array_index(due, Id, done),
                                MIN(KEEPING_STEP, due->len - done));
            if (!job_next(job, 0))
                return true;
            if (!keeping_read(job_hospital(job), ids, kept, error))
                return false;
        }
        after = g_array_index(due, Id, due->len - 1);
    }
}

bool fields_job(Job *job, GError **error)
{
    Instant again_at = 0;
    for (Duration wait = 0; job_next(job, wait); wait = G_TIME_SPAN_SECOND) {
        Hospital *hospital = job_hospital(job);
        if (!route_fields_declared(hospital_rules(hospital), NULL))
            continue;
        const bool again = hospital_now(hospital) >= again_at;
        int64_t kept = 0;
        if (!pass(job, again, &kept, error) ||
            ((kept > 0 || again) && !keeping_renew_stakes(hospital, error)))
            return false;
        if (again)
            again_at = hospital_now(hospital) + AGAIN_EVERY;
        if (kept > 0)
            log_debug("fields read", LOG_INT("entries", kept));
    }
    return true;
}
