/* The intake job: reads chunks from one cluster's sources and admits them. While there is a
 * backlog, a second thread reads the next chunk as the job's own admits the last. */
#include "intake_lanes.h"
#include "intake_review.h"
#include "queues.h"
#include "ward/io/log.h"
#include "ward/transport/transport.h"
#include "ward/worker/fault.h"
#include "ward/worker/jobs.h"
#include "ward/worker/meeting.h"

/* How often the lanes are measured, which bounds the age of a cursor's drained_at. */
#define ROUND_TIME (750 * G_TIME_SPAN_MILLISECOND)
/* Between tries at brokers that do not answer, or are another cluster. */
#define MEET_AGAIN_TIME G_TIME_SPAN_SECOND
/* A chunk ends when nothing has come for this long. */
#define LINGER_TIME (50 * G_TIME_SPAN_MILLISECOND)

/* A chunk that the database is waiting for ends at this size, below which its fixed costs tell. */
enum { WORTH_ADMITTING = 5000 };

typedef struct {
    LaneName lane;
    int64_t position;
} LaneMove;

/* A chunk, and what it takes to fill it and to acknowledge it. */
typedef struct {
    Job *job; /* borrowed, as is the next */
    Lanes *lanes;
    Chunk *chunk;
    GArray *moves;    /* of LaneMove */
    bool more;        /* it ended while records were still coming */
    bool wants_round; /* a lane closed */
    gint is_early;    /* atomic: the chunk before is still being admitted */
} Reading;

static Reading *reading_new(Job *job, Lanes *lanes)
{
    Reading *reading = g_new(Reading, 1);
    *reading = (Reading){.job = job,
                         .lanes = lanes,
                         .chunk = chunk_new(job_hospital(job)),
                         .moves = g_array_new(FALSE, FALSE, sizeof(LaneMove))};
    return reading;
}

static void reading_free(Reading *reading)
{
    chunk_free(reading->chunk);
    g_array_unref(reading->moves);
    g_free(reading);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)

/* False when the chunk should end. */
static bool read_event(Reading *reading)
{
    Source *source = reading->lanes->source;
    g_auto(SourceEvent) event = source->ops->next(source, LINGER_TIME);
    reading->more = event.kind == SOURCE_RECORD;
    Lane *lane = g_hash_table_lookup(reading->lanes->lanes, &event.lane);
    if (lane && lane->state >= LANE_CHECKING) {
        lane_take(lane, &event, reading->chunk);
        reading->wants_round = lane->state == LANE_CLOSED;
    }
    if (event.kind == SOURCE_IDLE && chunk_letters(reading->chunk) > 0)
        return false;
    if (!reading->more && job_once(reading->job) && lanes_are_done(reading->lanes))
        return false;
    if (chunk_letters(reading->chunk) >= WORTH_ADMITTING && !g_atomic_int_get(&reading->is_early))
        return false;
    return !reading->wants_round && !chunk_is_full(reading->chunk);
}

/* On either thread. It uses the source and the lanes, and never the hospital. */
static gpointer fill(gpointer data)
{
    Reading *reading = data;
    const gint64 deadline = g_get_monotonic_time() + ROUND_TIME;
    while (read_event(reading) && g_get_monotonic_time() < deadline &&
           !g_cancellable_is_cancelled(job_stopping(reading->job)))
        continue;

    GHashTableIter each;
    g_hash_table_iter_init(&each, reading->lanes->lanes);
    for (gpointer key = NULL; g_hash_table_iter_next(&each, &key, NULL);) {
        Lane *lane = key;
        const LaneMove move = {lane->name, lane->cursor.position};
        if (lane_seal(lane, reading->chunk))
            g_array_append_vals(reading->moves, &move, 1);
    }
    return reading;
}

static Admission *admit(const Reading *reading, GError **error)
{
    Hospital *hospital = job_hospital(reading->job);
    const bool has_letters = chunk_letters(reading->chunk) > 0;
    if (has_letters)
        fault_point("intake-read");
    if (!chunk_stage(reading->chunk, hospital, error))
        return NULL;
    if (has_letters)
        fault_point("intake-staged");
    Admission *admission = chunk_admit(reading->chunk, hospital, error);
    if (!admission || admission->stale || !has_letters)
        return admission;
    fault_point("intake-admitted");
    log_debug("admitted", LOG_TEXT("cluster", reading->lanes->home.cluster),
              LOG_INT("entries", admission->created), LOG_INT("further", admission->joined),
              LOG_INT("repeats", admission->repeated));
    return admission;
}

static Admission *admit_beside(const Reading *reading, Reading *next, GError **error)
{
    next->is_early = true;
    GThread *thread = g_thread_new("intake", fill, next);
    Admission *admission = admit(reading, error);
    g_atomic_int_set(&next->is_early, false);
    g_thread_join(thread);
    return admission;
}

static void acknowledge(const Reading *reading)
{
    Source *source = reading->lanes->source;
    for (guint i = 0; i < reading->moves->len; i++) {
        const LaneMove *move = &g_array_index(reading->moves, LaneMove, i);
        source->ops->acknowledge(source, move->lane, move->position);
    }
}

/* Admits one chunk: *ahead if it is set, or else a new one. Leaves in *ahead what it read
 * meanwhile. Sets *next_round to 0 when the lanes need a round at once. */
static bool turn(Job *job, Lanes *lanes, Reading **ahead, gint64 *next_round, GError **error)
{
    g_autoptr(Reading) reading = *ahead ? g_steal_pointer(ahead) : fill(reading_new(job, lanes));
    if (lanes->source->ops->strayed(lanes->source))
        return true;
    const bool reads_on =
        reading->more && !reading->wants_round && !(job_once(job) && lanes_are_done(lanes));
    g_autoptr(Reading) next = reads_on ? reading_new(job, lanes) : NULL;
    g_autoptr(Admission) admission =
        next ? admit_beside(reading, next, error) : admit(reading, error);
    if (!admission)
        return false;
    if (admission->stale || reading->wants_round)
        *next_round = 0;
    if (admission->stale) {
        lanes_rewind(lanes);
        return true;
    }
    acknowledge(reading);
    *ahead = g_steal_pointer(&next);
    return true;
}

/* Also ends when the brokers turn out not to be the cluster that the lanes belong to. */
static bool run(Job *job, const ClusterConfig *cluster, Lanes *lanes, GError **error)
{
    g_autoptr(Reading) ahead = NULL;
    gint64 next_round = 0;
    while (job_next(job, 0)) {
        if (g_get_monotonic_time() >= next_round) {
            next_round = g_get_monotonic_time() + ROUND_TIME;
            g_autoptr(Meeting) meeting = meeting_renew(job, cluster, error);
            if (!meeting || meeting->problem)
                return meeting != NULL;
            if (!intake_review(lanes, job_hospital(job), error) ||
                !lanes_renew(lanes, job_hospital(job), error))
                return false;
        }
        /* What a round changed is sealed only by the next chunk to be read. */
        const bool seals = !ahead;
        if (!turn(job, lanes, &ahead, &next_round, error))
            return false;
        if (lanes->source->ops->strayed(lanes->source)) {
            job_report(job, "another cluster has answered at the brokers' address");
            break;
        }
        job_report(job, lanes_problem(lanes));
        if (job_once(job) && seals && !ahead && lanes_are_done(lanes))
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
