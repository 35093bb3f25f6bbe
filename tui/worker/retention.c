/* Drops the bytes of closed entries, and deletes entries, when the rules say so. */
#include "ward/store/audit/retention.h"
#include "ward/io/files.h"
#include "ward/io/log.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"

static const Duration IDLE = 5 * G_TIME_SPAN_SECOND;
static const Duration SWEEP_EVERY = G_TIME_SPAN_HOUR;

/* Returns the file's name. */
static char *archive(Job *job, const Selection *due, GError **error)
{
    const char *folder = job_config(job)->archive_dir;
    if (!folder) {
        error_set(
            error, ERROR_REFUSED,
            "the rules want entries archived, and this worker has nowhere to put them\nhint: set archive_dir in its config; nothing is removed until then");
        return NULL;
    }
    Hospital *hospital = job_hospital(job);
    g_autoptr(GDateTime) now =
        g_date_time_new_from_unix_utc(hospital_now(hospital) / G_TIME_SPAN_SECOND);
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *prefix = g_strdup_printf("ward-%s-%s", hospital_info(hospital)->id, time);
    g_autoptr(GBytes) lines = retention_archive(hospital, due, error);
    return lines ? archive_write(folder, prefix, lines, error) : NULL;
}

/* Adds to *expired. */
static bool step(Job *job, Expiry expiry, bool archived, const Selection *due, int64_t *expired,
                 GError **error)
{
    g_autofree char *file = archived ? archive(job, due, error) : NULL;
    if (archived && !file)
        return false;
    fault_point("before-expire");
    int64_t count;
    if (!retention_expire(job_hospital(job), expiry, due, file, &count, error))
        return false;
    log_info(expiry == EXPIRE_ENTRIES ? "entries deleted" : "payloads dropped",
             LOG_INT("entries", count), LOG_TEXT("archive", file));
    *expired += count;
    return true;
}

static bool stage(Job *job, Expiry expiry, bool archived, int64_t *expired, GError **error)
{
    g_autoptr(GPtrArray) due = retention_due(job_hospital(job), expiry, archived, error);
    for (guint i = 0; due && i < due->len && (i == 0 || job_next(job, 0)); i++) {
        if (!step(job, expiry, archived, due->pdata[i], expired, error))
            return false;
    }
    return due != NULL;
}

static bool steps(Job *job, bool archived, int64_t *expired, GError **error)
{
    return stage(job, EXPIRE_ENTRIES, archived, expired, error) &&
           stage(job, EXPIRE_BYTES, archived, expired, error);
}

bool retention_job(Job *job, GError **error)
{
    Instant sweep_at = 0;
    int64_t expired = 1;
    while (job_next(job, expired > 0 ? 0 : IDLE)) {
        expired = 0;
        if (!steps(job, false, &expired, error))
            return false;
        /* An archive that cannot be written must not hold up the other routes. */
        g_autoptr(GError) trouble = NULL;
        job_report(job, steps(job, true, &expired, &trouble) ? NULL : trouble->message);

        const Instant now = hospital_now(job_hospital(job));
        if (expired == 0 && now >= sweep_at) {
            if (!retention_sweep(job_hospital(job), error))
                return false;
            sweep_at = now + SWEEP_EVERY;
        }
    }
    return true;
}
