/* The intake job: reads chunks from one cluster's sources and admits them. While there is a
 * backlog, a second thread reads on as the job's own admits what was read last. */
#include "intake_reading.h"
#include "intake_review.h"
#include "queues.h"
#include "ward/io/log.h"
#include "ward/transport/transport.h"
#include "ward/worker/jobs.h"
#include "ward/worker/meeting.h"

/* Between tries at brokers that do not answer, or are another cluster. */
#define MEET_AGAIN_TIME G_TIME_SPAN_SECOND

/* What one turn leaves to the next. */
typedef struct {
    Reading *ahead;    /* read while the last was admitted */
    Hospital *beside;  /* the second connection, held only while there is a backlog */
    gint64 next_round; /* monotonic; 0 for at once */
} Pace;

static void pace_clear(Pace *pace)
{
    g_clear_pointer(&pace->ahead, reading_free);
    g_clear_pointer(&pace->beside, hospital_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pace, pace_clear)

/* A server with no connection to spare only makes intake slower. */
static GThread *read_ahead(Job *job, Lanes *lanes, Pace *pace)
{
    if (!pace->beside)
        pace->beside = job_connect(job);
    Hospital *beside = hospital_refresh_info(pace->beside, NULL) ? pace->beside : NULL;
    return g_thread_new("intake", (GThreadFunc)reading_fill, reading_new(job, lanes, beside));
}

/* Admits one reading: the one that is ahead, or else a new one. */
static bool turn(Job *job, Lanes *lanes, Pace *pace, GError **error)
{
    if (!pace->ahead)
        pace_clear(pace);
    g_autoptr(Reading) reading =
        pace->ahead ? g_steal_pointer(&pace->ahead) : reading_fill(reading_new(job, lanes, NULL));
    if (lanes->source->ops->strayed(lanes->source))
        return true;
    const bool reads_on =
        reading->more && !reading->wants_round && !(job_once(job) && lanes_are_done(lanes));
    GThread *thread = reads_on ? read_ahead(job, lanes, pace) : NULL;
    bool stale = false;
    const bool admitted = reading_admit(reading, &stale, error);
    g_autoptr(Reading) next = thread ? g_thread_join(thread) : NULL;
    if (!admitted)
        return false;
    if (stale || reading->wants_round)
        pace->next_round = 0;
    if (stale) {
        lanes_rewind(lanes);
        return true;
    }
    reading_acknowledge(reading);
    pace->ahead = g_steal_pointer(&next);
    return true;
}

/* Also ends when the brokers turn out not to be the cluster that the lanes belong to. */
static bool run(Job *job, const ClusterConfig *cluster, Lanes *lanes, GError **error)
{
    g_auto(Pace) pace = {0};
    while (job_next(job, 0)) {
        if (g_get_monotonic_time() >= pace.next_round) {
            pace.next_round = g_get_monotonic_time() + ROUND_TIME;
            g_autoptr(Meeting) meeting = meeting_renew(job, cluster, error);
            if (!meeting || meeting->problem)
                return meeting != NULL;
            if (!intake_review(lanes, job_hospital(job), error) ||
                !lanes_renew(lanes, job_hospital(job), error))
                return false;
        }
        /* What a round changed is sealed only by the next chunk to be read. */
        const bool seals = !pace.ahead;
        if (!turn(job, lanes, &pace, error))
            return false;
        if (lanes->source->ops->strayed(lanes->source)) {
            job_report(job, "another cluster has answered at the brokers' address");
            break;
        }
        job_report(job, lanes_problem(lanes));
        if (job_once(job) && seals && !pace.ahead && lanes_are_done(lanes))
            break;
    }
    return true;
}

static bool read_cluster(Job *job, const ClusterConfig *cluster, const char *name, GError **error)
{
    const Transport *transport = job_transport(job);
    g_auto(GStrv) overrides = transport->overrides ? transport->overrides(cluster) : NULL;
    for (GStrv sentence = overrides; sentence && *sentence; sentence++)
        log_warn("a setting is overridden", LOG_TEXT("cluster", cluster->name),
                 LOG_TEXT("why", *sentence));
    if (transport->open_queue)
        return queues_read(job, cluster, name, error);
    g_autoptr(Source) source = transport->open_log(
        &(Reach){job_config(job), cluster, job_hospital(job), job_stopping(job), job_overdue(job)},
        error);
    if (!source)
        return false;
    g_autoptr(Lanes) lanes =
        lanes_new(source, (SourceHome){transport->name, name}, &cluster->start, !job_once(job));
    return run(job, cluster, lanes, error);
}

bool intake_job(Job *job, GError **error)
{
    if (!job_cluster(job))
        return queues_read(job, NULL, "", error);
    for (Duration wait = 0; job_next(job, wait); wait = MEET_AGAIN_TIME) {
        ClusterConfig cluster;
        g_autoptr(Meeting) meeting = meeting_open(job, &cluster, error);
        if (meeting && meeting->problem)
            job_report(job, meeting->problem);
        else if (!meeting || !read_cluster(job, &cluster, meeting->name, error))
            return false;
    }
    return true;
}
