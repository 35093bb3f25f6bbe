/* The job that measures how far behind the reader of each failing route is. */
#include "ward/store/figures/lags.h"

#include "replay_parts.h"
#include "ward/worker/jobs.h"

static const Duration EVERY = 10 * G_TIME_SPAN_SECOND;

bool lags_of_reader(Target *target, const char *reader, const TargetExtent *extent, int64_t *lag,
                    GError **error)
{
    g_autoptr(GArray) committed = target->ops->lanes->committed(target, reader, error);
    bool commits = false;
    *lag = 0;
    for (guint lane = 0; committed && lane < extent->ends->len; lane++) {
        const int64_t next = MAX(positions_at(committed, lane), positions_at(extent->starts, lane));
        *lag += MAX(0, positions_at(extent->ends, lane) - next);
        commits |= positions_at(committed, lane) != NONE;
    }
    if (!commits)
        *lag = NONE;
    return committed != NULL;
}

/* A target's trouble shows as an unknown lag. Plans and batches say what it is. */
static int64_t measure(Target *target, const char *reader)
{
    int64_t lag = NONE;
    g_autoptr(GError) trouble = NULL;
    g_auto(TargetExtent) extent = {0};
    if (target->ops->depth)
        return target->ops->depth(target, &lag, &trouble) ? lag : NONE;
    if (target->ops->lanes && target->ops->lanes->extent(target, &extent, &trouble) &&
        !extent.trouble)
        lags_of_reader(target, reader, &extent, &lag, &trouble);
    return lag;
}

bool lags_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    while (job_next(job, EVERY)) {
        g_autoptr(Rows) due = lags_due(job_hospital(job), error);
        if (!due)
            return false;
        for (guint i = 0; i < due->len && job_sleep(job, 0); i++) {
            const BatchRoute *route = batch_route_at(due, i);
            Target *target =
                targets_get(targets, (TargetName){route->transport, route->cluster, route->target});
            if (target &&
                !lags_record(job_hospital(job), route->route, measure(target, route->reader),
                             target->ops->depth != NULL, error))
                return false;
        }
    }
    return true;
}
