/* The job that gathers evidence: what applications reported, and how far readers have come. The
 * hospital draws the conclusions. */
#include "replay_parts.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"

static const Duration IDLE = 500 * G_TIME_SPAN_MILLISECOND;

/* One reader's progress in one target, which many batches may be waiting on. */
typedef struct {
    const Target *target;
    const char *reader; /* borrowed */
    GArray *committed;
    char *problem;
} Progress;

static void progress_clear(Progress *progress)
{
    g_clear_pointer(&progress->committed, g_array_unref);
    g_clear_pointer(&progress->problem, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

static void read_progress(Progress *progress, Target *target, const char *reader)
{
    if (progress->target == target && g_strcmp0(progress->reader, reader) == 0)
        return;
    progress_clear(progress);
    g_autoptr(GError) error = NULL;
    progress->target = target;
    progress->reader = reader;
    if (reader && target->ops->committed)
        progress->committed = target->ops->committed(target, reader, &error);
    progress->problem = error ? replay_first_line(error->message) : NULL;
}

static bool watch_routes(Job *job, Targets *targets, bool *more, GError **error)
{
    g_autoptr(Rows) routes = batch_sends_watches(job_hospital(job), error);
    g_auto(Progress) progress = {0};
    for (guint i = 0; routes && i < routes->len; i++) {
        const BatchRoute *route = batch_route_at(routes, i);
        Target *target =
            targets_get(targets, (TargetName){route->transport, route->cluster, route->target});
        if (!target || g_cancellable_is_cancelled(job_stopping(job)))
            continue;
        read_progress(&progress, target, route->reader);
        fault_point("outcomes-read");
        bool unfinished = false;
        if (!batch_sends_watch(job_hospital(job), route, progress.committed, progress.problem,
                               &unfinished, error))
            return false;
        *more |= unfinished;
    }
    return routes != NULL;
}

bool outcomes_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    bool more = true;
    while (job_next(job, more ? 0 : IDLE)) {
        if (!batch_sends_apply_reports(job_hospital(job), &more, error) ||
            !watch_routes(job, targets, &more, error))
            return false;
    }
    return true;
}
