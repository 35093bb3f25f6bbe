/* The admissions job: moves reports from the inbox into the hospital. Every report has a receipt,
 * so it does no harm to admit one again after a crash, or beside another worker. */
#include "ward/store/intake/admissions.h"
#include "ward/store/intake/intake.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"

#define POLL_TIME (500 * G_TIME_SPAN_MILLISECOND)

static bool admit_reports(Hospital *hospital, const GPtrArray *reports, const GArray *ids,
                          GError **error)
{
    Id source = NONE;
    if (!intake_add_source(hospital, (SourceHome){"direct", ""}, "direct", &source, error))
        return false;
    g_autoptr(Chunk) chunk = chunk_new(hospital);
    for (guint i = 0; i < reports->len; i++) {
        g_autofree char *receipt = report_receipt(reports->pdata[i]);
        if (!receipt)
            receipt = g_strdup_printf("inbox:%" G_GINT64_FORMAT, g_array_index(ids, Id, i));
        admissions_add(chunk, reports->pdata[i], (Letter){.source = source, .receipt = receipt},
                       hospital_now(hospital));
    }
    if (!admissions_commit(hospital, chunk, error))
        return false;
    fault_point("inbox-admitted");
    return true;
}

bool admissions_job(Job *job, GError **error)
{
    Duration wait = 0;
    while (job_next(job, wait)) {
        g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(Id));
        g_autoptr(GPtrArray) reports = admissions_read_inbox(job_hospital(job), ids, error);
        if (!reports || (ids->len > 0 && !admit_reports(job_hospital(job), reports, ids, error)))
            return false;
        /* Also when there was nothing, which says that the inbox is drained. */
        if (!admissions_clear_inbox(job_hospital(job), ids, error))
            return false;
        wait = ids->len > 0 ? 0 : POLL_TIME;
    }
    return true;
}
