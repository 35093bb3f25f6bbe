/* Drops the bytes of closed entries, and deletes entries, when the rules say so. */
#include "ward/store/audit/retention.h"
#include "ward/io/files.h"
#include "ward/io/log.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"

static const Duration IDLE = 5 * G_TIME_SPAN_SECOND;
static const Duration SWEEP_EVERY = G_TIME_SPAN_HOUR;
static const Duration STAND_BACK = 20 * G_TIME_SPAN_SECOND;

typedef struct {
    int64_t expired;
    bool overtaken; /* some of what it archived had gone or changed by then */
} Round;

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

static bool step(Job *job, Expiry expiry, bool archived, const Selection *due, Round *round,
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
    round->expired += count;
    round->overtaken = archived && !job_once(job) && count < due->ids->len;
    return true;
}

static bool stage(Job *job, Expiry expiry, bool archived, Round *round, GError **error)
{
    g_autoptr(GPtrArray) due = retention_due(job_hospital(job), expiry, archived, error);
    for (guint i = 0; due && i < due->len && (i == 0 || job_next(job, 0)); i++) {
        if (!step(job, expiry, archived, due->pdata[i], round, error))
            return false;
    }
    return due != NULL;
}

static bool steps(Job *job, bool archived, Round *round, GError **error)
{
    return stage(job, EXPIRE_ENTRIES, archived, round, error) &&
           (round->overtaken || stage(job, EXPIRE_BYTES, archived, round, error));
}

/* Two workers would write the same entries, so the slower one leaves them to the other until *next.
 * The wait varies, or two that overtook each other would meet again. An archive that cannot be
 * written must not hold up the other routes. */
static void archive_steps(Job *job, Round *round, int64_t *next)
{
    if (g_get_monotonic_time() < *next)
        return;
    g_autoptr(GError) trouble = NULL;
    job_report(job, steps(job, true, round, &trouble) ? NULL : trouble->message);
    if (round->overtaken) {
        log_info("archiving is left to other workers for now");
        *next =
            g_get_monotonic_time() + (Duration)(g_random_double_range(1, 2) * (double)STAND_BACK);
    }
}

bool retention_job(Job *job, GError **error)
{
    Instant sweep_at = 0;
    int64_t archive_at = 0;
    Round round = {.expired = 1};
    while (job_next(job, round.expired > 0 ? 0 : IDLE)) {
        round = (Round){0};
        if (!steps(job, false, &round, error))
            return false;
        archive_steps(job, &round, &archive_at);

        const Instant now = hospital_now(job_hospital(job));
        if (round.expired == 0 && now >= sweep_at) {
            if (!retention_sweep(job_hospital(job), error))
                return false;
            sweep_at = now + SWEEP_EVERY;
        }
    }
    return true;
}
