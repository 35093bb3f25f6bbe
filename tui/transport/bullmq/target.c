/* A queue as a target: how much waits there, and what became of the jobs that were retried. */
#include "bullmq.h"
#include "events.h"
#include "job.h"
#include "retry.h"
#include "ward/core/error.h"

typedef struct {
    Link link;
    const ClusterConfig *cluster;
    Redis *redis; /* NULL if the url is malformed */
} Server;

typedef struct {
    Target target;
    Redis *redis; /* the server's */
    char *base;
} JobQueue;

static void send_parcels(Target *target, Parcel *parcels, guint count, Instant deadline)
{
    const JobQueue *queue = (JobQueue *)target;
    retry_jobs(queue->redis, queue->base, parcels, count, deadline);
}

static bool exists(Target *target, GError **error)
{
    const JobQueue *queue = (JobQueue *)target;
    g_autoptr(Pipeline) pipeline = pipeline_new();
    pipeline_add(pipeline, "EXISTS %smeta %sfailed", queue->base, queue->base);
    return redis_run(queue->redis, queue->base, pipeline, error) &&
           (reply_number(pipeline_reply(pipeline, 0)) > 0 ||
            error_set(error, ERROR_NOT_FOUND, "Redis at %s has no queue %s",
                      redis_address(queue->redis), target->name));
}

static bool depth(Target *target, int64_t *count, GError **error)
{
    static const char *const counts[] = {"LLEN %swait", "LLEN %spaused", "LLEN %sactive",
                                         "ZCARD %sprioritized"};
    const JobQueue *queue = (JobQueue *)target;
    g_autoptr(Pipeline) pipeline = pipeline_new();
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
        pipeline_add(pipeline, counts[i], queue->base);
    if (!redis_run(queue->redis, queue->base, pipeline, error))
        return false;
    *count = 0;
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
        *count += reply_number(pipeline_reply(pipeline, i));
    return true;
}

/* Fates */

/* A retried job that Redis holds no longer, so that only an event can tell how it ended. */
typedef struct {
    Inquiry *inquiry;
    int64_t sent_at;
    bool ran;
} Vanished;

typedef struct {
    EventReader reader;
    GHashTable *vanished; /* from a job's id, until its end is heard */
} Endings;

static void hear_ending(EventReader *reader, const JobEvent *event)
{
    GHashTable *vanished = ((Endings *)reader)->vanished;
    Vanished *job = g_hash_table_lookup(vanished, event->job);
    if (!job || event->at < job->sent_at)
        return;
    job->ran |= span_is(event->kind, "active");
    if (span_is(event->kind, "completed")) {
        job->inquiry->fate = FATE_DONE;
    } else if (span_is(event->kind, "failed")) {
        job->inquiry->fate = FATE_UNEXPLAINED;
        job->inquiry->why = "the job failed again, and was then removed from Redis";
    } else if (span_is(event->kind, "removed")) {
        job->inquiry->fate = job->ran ? FATE_UNEXPLAINED : FATE_FAILED;
        job->inquiry->why = "the job was removed from Redis before it finished";
    } else if (!span_is(event->kind, "added")) {
        return;
    }
    g_hash_table_remove(vanished, event->job);
}

/* The replies to ask_about(): three lists of scores, and then each job's marker. */
enum { ASKED_RECEIPTS, ASKED_COMPLETED, ASKED_FAILED, ASKED_MARKERS };

/* In this order, so that a job which bears the marker was ours at each earlier answer. */
static Pipeline *ask_about(const char *base, const Inquiry *inquiries, const GArray *jobs)
{
    static const char *const sets[] = {RECEIPTS_KEY, "completed", "failed"};
    Pipeline *pipeline = pipeline_new();
    g_autofree Span *words = g_new(Span, jobs->len + 2);
    for (guint set = 0; set < ASKED_MARKERS; set++) {
        g_autofree char *key = g_strconcat(base, sets[set], NULL);
        words[0] = span_of("ZMSCORE");
        words[1] = span_of(key);
        for (guint i = 0; i < jobs->len; i++)
            words[i + 2] = set == ASKED_RECEIPTS
                               ? span_of(inquiries[i].marker)
                               : span_of_bytes(g_array_index(jobs, FailedJob, i).id);
        pipeline_add_words(pipeline, words, jobs->len + 2);
    }
    for (guint i = 0; i < jobs->len; i++)
        pipeline_add(pipeline, "HGET %s%b " JOB_MARKER, base, words[i + 2].data, words[i + 2].size);
    return pipeline;
}

static int64_t score_of(const Pipeline *answers, guint set, guint index)
{
    return reply_number(reply_at(pipeline_reply(answers, set), index));
}

/* One that failed again counts as waiting, for intake to find its return. */
static Fate fate_of(const Pipeline *answers, guint index, const char *marker, const FailedJob *job)
{
    if (span_is(reply_text(pipeline_reply(answers, ASKED_MARKERS + index)), marker))
        return score_of(answers, ASKED_COMPLETED, index) == NONE ? FATE_WAITING : FATE_DONE;
    if (score_of(answers, ASKED_RECEIPTS, index) == NONE)
        return FATE_ABSENT;
    /* With a receipt and still failed, its script stopped part way. */
    return score_of(answers, ASKED_FAILED, index) == job->finished ? FATE_UNKNOWN : FATE_TAKEN;
}

static bool inquire(Target *target, Inquiry *inquiries, guint count, GError **error)
{
    const JobQueue *queue = (JobQueue *)target;
    g_autoptr(GArray) jobs = g_array_sized_new(false, true, sizeof(FailedJob), count);
    g_array_set_clear_func(g_array_set_size(jobs, count), (GDestroyNotify)failed_job_clear);
    for (guint i = 0; i < count; i++)
        failed_job_parse(inquiries[i].reference, &g_array_index(jobs, FailedJob, i));
    g_autoptr(Pipeline) answers = ask_about(queue->base, inquiries, jobs);
    if (!redis_run(queue->redis, queue->base, answers, error))
        return false;

    g_autoptr(GHashTable) vanished =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, g_free);
    int64_t earliest = INT64_MAX;
    for (guint i = 0; i < count; i++) {
        const FailedJob *job = &g_array_index(jobs, FailedJob, i);
        Inquiry *inquiry = &inquiries[i];
        inquiry->fate = job->id ? fate_of(answers, i, inquiry->marker, job) : FATE_UNKNOWN;
        if (inquiry->fate != FATE_TAKEN)
            continue;
        const Vanished sought = {inquiry, score_of(answers, ASKED_RECEIPTS, i), false};
        g_hash_table_insert(vanished, job->id, g_memdup2(&sought, sizeof sought));
        earliest = MIN(earliest, sought.sent_at);
    }
    if (earliest == INT64_MAX)
        return true;
    Endings endings = {{hear_ending, g_strdup_printf("%" G_GINT64_FORMAT, earliest), false},
                       vanished};
    const bool read = events_read(queue->redis, queue->base, &endings.reader, error);
    g_free(endings.reader.last);
    return read;
}

static const char *remove_job(Target *target, const char *reference, GError **error)
{
    const JobQueue *queue = (JobQueue *)target;
    return retry_forgo(queue->redis, queue->base, reference, error);
}

static void free_target(Target *target)
{
    g_free(((JobQueue *)target)->base);
    g_free(target);
}

static Target *open_target(Link *link, const char *name)
{
    static const TargetOps ops = {.send = send_parcels,
                                  .exists = exists,
                                  .depth = depth,
                                  .inquire = inquire,
                                  .remove = remove_job,
                                  .free = free_target};
    const Server *server = (Server *)link;
    if (!server->redis)
        return NULL;
    JobQueue *queue = g_new(JobQueue, 1);
    *queue = (JobQueue){
        {.ops = &ops, .name = g_strdup(name)}, server->redis, bullmq_base(server->cluster, name)};
    return &queue->target;
}

static void free_link(Link *link)
{
    redis_free(((Server *)link)->redis);
    g_free(link);
}

Link *bullmq_open_link(const Reach *reach)
{
    Server *server = g_new(Server, 1);
    *server = (Server){{open_target, free_link},
                       reach->cluster,
                       bullmq_connect(reach->cluster, reach->overdue, NULL)};
    return &server->link;
}
