/* The job that gathers evidence: what applications reported, and how far readers have come. The
 * hospital draws the conclusions. */
#include "queue_evidence.h"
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
    if (reader && target->ops->lanes)
        progress->committed = target->ops->lanes->committed(target, reader, &error);
    progress->problem = error ? error_first_line(error->message) : NULL;
}

/* `known` is from a target to its answer. NONE while it gives none. */
static Duration least_settle(GHashTable *known, Target *target, GError **trouble)
{
    if (!target->ops->depth || !target->ops->inspect)
        return 0;
    if (!g_hash_table_contains(known, target)) {
        TargetFacts facts = {0};
        if (!target->ops->inspect(target, &facts, trouble))
            return NONE;
        g_hash_table_insert(known, target, g_memdup2(&facts.settle, sizeof facts.settle));
    }
    return *(const Duration *)g_hash_table_lookup(known, target);
}

static bool watch_routes(Job *job, Targets *targets, GHashTable *settles, bool *more,
                         GError **error)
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
        g_autoptr(GError) trouble = NULL;
        const Duration settle = least_settle(settles, target, &trouble);
        if (!trouble && route->reader && target->ops->depth &&
            !queue_evidence_gather(job_hospital(job), target, route, more, &trouble, error))
            return false;
        g_autofree char *problem = trouble ? error_first_line(trouble->message) : NULL;
        fault_point("outcomes-read");
        bool unfinished = false;
        if (!batch_sends_watch(job_hospital(job), route, progress.committed, settle,
                               problem ? problem : progress.problem, &unfinished, error))
            return false;
        *more |= unfinished;
    }
    if (routes && routes->len == 0)
        g_hash_table_remove_all(settles);
    return routes != NULL;
}

bool outcomes_job(Job *job, GError **error)
{
    g_autoptr(Targets) targets = targets_new(job_config(job), job_hospital(job));
    g_autoptr(GHashTable) settles = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool more = true;
    while (job_next(job, more ? 0 : IDLE)) {
        if (!batch_sends_apply_reports(job_hospital(job), &more, error) ||
            !watch_routes(job, targets, settles, &more, error))
            return false;
    }
    return true;
}
