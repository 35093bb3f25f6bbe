/* Taking a queue's failed jobs, in rounds. Their scores come from workers' clocks, so there is no
 * position to go on from. A round looks at the jobs that new events name or, unless it is sure to
 * have seen every event, at all of them. It changes nothing in Redis. */
#include "bullmq.h"
#include "events.h"
#include "job.h"
#include "ward/core/error.h"
#include "ward/store/intake/admissions.h"

enum { LIST_PAGE = 5000, FETCH_PAGE = 1000, FETCH_BYTES = 4 * 1024 * 1024 };

static const Duration REST = 500 * G_TIME_SPAN_MILLISECOND;
static const Duration LIST_EVERY = 5 * G_TIME_SPAN_MINUTE;

/* Older events are not judged, since the receipts of their jobs may have expired. */
static const Duration GAPS_WITHIN = 7 * G_TIME_SPAN_DAY;

typedef enum { STEP_BEGIN, STEP_LIST, STEP_GAPS, STEP_END } Step;

typedef struct {
    QueueSource queue;
    EventReader events;
    Hospital *hospital;
    Redis *redis;
    char *name;
    char *base;

    Step step;
    Instant began;    /* the round; monotonic, like the next */
    Instant list_due; /* when all are listed in any case */
    char *listed_to;  /* the score at which the listing goes on */
    int64_t unlisted;
    GHashTable *known;       /* the receipts that are taken or stored */
    GHashTable *once_known;  /* the same before this listing, until they are listed again */
    GHashTable *unexplained; /* from the id of a job not found yet, to that of its failed event */
    GArray *wanted;          /* of FailedJob: still to be fetched */
    GArray *ready;           /* of Taken, from `handed` on */
    guint handed;
} FailedSet;

static GArray *jobs_new(void)
{
    GArray *jobs = g_array_new(false, false, sizeof(FailedJob));
    g_array_set_clear_func(jobs, (GDestroyNotify)failed_job_clear);
    return jobs;
}

static GHashTable *receipts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void hear_event(EventReader *reader, const JobEvent *event)
{
    FailedSet *set = (FailedSet *)(void *)((char *)reader - offsetof(FailedSet, events));
    if (span_is(event->kind, "failed"))
        g_hash_table_insert(set->unexplained, g_bytes_ref(event->job), g_strdup(event->id));
    else if (span_is(event->kind, "completed"))
        g_hash_table_remove(set->unexplained, event->job);
}

/* Wants those of the jobs that the hospital lacks. */
static bool want_new(FailedSet *set, const GArray *jobs, GError **error)
{
    g_autoptr(GHashTable) asked = receipts_new();
    g_autoptr(GPtrArray) receipts = g_ptr_array_new();
    for (guint i = 0; i < jobs->len; i++) {
        FailedJob *job = &g_array_index(jobs, FailedJob, i);
        char *receipt = failed_job_receipt(job);
        if (g_hash_table_remove(set->once_known, receipt) ||
            g_hash_table_contains(set->known, receipt)) {
            g_hash_table_add(set->known, receipt);
            g_hash_table_remove(set->unexplained, job->id);
        } else {
            g_ptr_array_add(receipts, receipt);
            g_hash_table_insert(asked, receipt, job);
        }
    }
    g_ptr_array_add(receipts, NULL);
    g_auto(GStrv) unknown = admissions_unknown(set->hospital, set->queue.source,
                                               (const char *const *)receipts->pdata, error);
    if (!unknown)
        return false;
    g_autoptr(GHashTable) lacking = g_hash_table_new(g_str_hash, g_str_equal);
    for (GStrv receipt = unknown; *receipt; receipt++)
        g_hash_table_add(lacking, *receipt);
    for (GStrv receipt = (GStrv)receipts->pdata; *receipt; receipt++) {
        const FailedJob *job = g_hash_table_lookup(asked, *receipt);
        if (g_hash_table_contains(lacking, *receipt)) {
            g_array_append_vals(set->wanted, &(FailedJob){g_bytes_ref(job->id), job->finished}, 1);
        } else {
            g_hash_table_add(set->known, g_strdup(*receipt));
            g_hash_table_remove(set->unexplained, job->id);
        }
    }
    return true;
}

static int by_time(gconstpointer one, gconstpointer other)
{
    const int64_t first = ((const FailedJob *)one)->finished;
    const int64_t second = ((const FailedJob *)other)->finished;
    return (first > second) - (first < second);
}

static bool want_named(FailedSet *set, GError **error)
{
    guint count = 0;
    g_autofree GBytes **ids = (GBytes **)g_hash_table_get_keys_as_array(set->unexplained, &count);
    g_autoptr(Pipeline) scores = pipeline_new();
    for (guint i = 0; i < count; i++) {
        const Span id = span_of_bytes(ids[i]);
        pipeline_add(scores, "ZSCORE %sfailed %b", set->base, id.data, id.size);
    }
    if (!redis_run(set->redis, set->base, scores, error))
        return false;
    g_autoptr(GArray) jobs = jobs_new();
    for (guint i = 0; i < count; i++) {
        const redisReply *score = pipeline_reply(scores, i);
        if (reply_text(score).data)
            g_array_append_vals(jobs, &(FailedJob){g_bytes_ref(ids[i]), reply_number(score)}, 1);
    }
    g_array_sort(jobs, by_time);
    return want_new(set, jobs, error);
}

static bool begin_round(FailedSet *set, GError **error)
{
    set->began = g_get_monotonic_time();
    if (!events_read(set->redis, set->base, &set->events, error))
        return false;
    set->step = STEP_GAPS;
    if (set->events.whole && set->began < set->list_due)
        return want_named(set, error);

    set->step = STEP_LIST;
    set->list_due = set->began + LIST_EVERY;
    g_free(set->listed_to);
    set->listed_to = g_strdup("-inf");
    GHashTable *empty = set->once_known;
    set->once_known = set->known;
    set->known = empty;
    return true;
}

/* By score, since ranks shift as jobs leave; and a page at a time, since Redis does nothing else
 * meanwhile. A page ends with all the jobs of its last score. */
static bool list_page(FailedSet *set, GError **error)
{
    g_autoptr(Pipeline) edge = pipeline_new();
    pipeline_add(edge, "ZRANGEBYSCORE %sfailed %s +inf WITHSCORES LIMIT %d 1", set->base,
                 set->listed_to, LIST_PAGE);
    if (!redis_run(set->redis, set->base, edge, error))
        return false;
    const char *last = reply_text(reply_at(pipeline_reply(edge, 0), 1)).data;

    g_autoptr(Pipeline) page = pipeline_new();
    pipeline_add(page, "ZRANGEBYSCORE %sfailed %s %s WITHSCORES", set->base, set->listed_to,
                 last ? last : "+inf");
    pipeline_add(page, "ZCOUNT %sfailed (%s +inf", set->base, last ? last : "+inf");
    if (!redis_run(set->redis, set->base, page, error))
        return false;
    const redisReply *listed = pipeline_reply(page, 0);
    g_autoptr(GArray) jobs = jobs_new();
    for (size_t i = 0; reply_at(listed, i); i += 2) {
        const Span id = reply_text(reply_at(listed, i));
        const FailedJob job = {g_bytes_new(id.data, id.size),
                               reply_number(reply_at(listed, i + 1))};
        g_array_append_val(jobs, job);
    }
    if (!want_new(set, jobs, error))
        return false;
    set->unlisted = reply_number(pipeline_reply(page, 1));
    g_free(set->listed_to);
    set->listed_to = g_strconcat("(", last, NULL);
    if (!last) {
        g_hash_table_remove_all(set->once_known);
        set->step = STEP_GAPS;
    }
    return true;
}

/* How many of the wanted jobs to fetch at once; 0 with an error. */
static guint count_to_fetch(FailedSet *set, GError **error)
{
    const guint most = MIN(set->wanted->len, FETCH_PAGE);
    g_autoptr(Pipeline) sizes = pipeline_new();
    for (guint i = 0; i < most; i++) {
        const Span id = span_of_bytes(g_array_index(set->wanted, FailedJob, i).id);
        pipeline_add(sizes, "HSTRLEN %s%b data", set->base, id.data, id.size);
    }
    if (!redis_run(set->redis, set->base, sizes, error))
        return 0;
    guint count = 0;
    for (int64_t bytes = 0; count < most && bytes < FETCH_BYTES; count++)
        bytes += reply_number(pipeline_reply(sizes, count));
    return count;
}

static bool fetch_page(FailedSet *set, GError **error)
{
    const guint count = count_to_fetch(set, error);
    if (count == 0)
        return false;
    const FailedJob *jobs = &g_array_index(set->wanted, FailedJob, 0);
    g_autoptr(Pipeline) page = pipeline_new();
    g_autofree char *failed = g_strconcat(set->base, "failed", NULL);
    g_autofree Span *words = g_new(Span, count + 2);
    words[0] = span_of("ZMSCORE");
    words[1] = span_of(failed);
    for (guint i = 0; i < count; i++) {
        failed_job_ask(page, set->base, &jobs[i]);
        words[i + 2] = span_of_bytes(jobs[i].id);
    }
    /* A score that has not changed shows that the fields were those of this failure. */
    pipeline_add_words(page, words, count + 2);
    if (!redis_run(set->redis, set->base, page, error))
        return false;
    for (guint i = 0; i < count; i++) {
        Taken taken = {0};
        if (reply_number(reply_at(pipeline_reply(page, count), i)) != jobs[i].finished ||
            !failed_job_read(&jobs[i], set->name, pipeline_reply(page, i), &taken))
            continue;
        g_hash_table_add(set->known, g_strdup(taken.receipt));
        g_hash_table_remove(set->unexplained, jobs[i].id);
        g_array_append_val(set->ready, taken);
    }
    g_array_remove_range(set->wanted, 0, count);
    return true;
}

/* A job that failed, is gone and was never stored was removed by removeOnFail or a clean-up. */
static bool find_gaps(FailedSet *set, GError **error)
{
    guint count = 0;
    g_autofree GBytes **ids = (GBytes **)g_hash_table_get_keys_as_array(set->unexplained, &count);
    g_autoptr(Pipeline) exist = pipeline_new();
    for (guint i = 0; i < count; i++) {
        const Span id = span_of_bytes(ids[i]);
        pipeline_add(exist, "EXISTS %s%b", set->base, id.data, id.size);
    }
    if (!redis_run(set->redis, set->base, exist, error))
        return false;

    const int64_t oldest = (g_get_real_time() - GAPS_WITHIN) / G_TIME_SPAN_MILLISECOND;
    g_autoptr(GHashTable) events = receipts_new();
    for (guint i = 0; i < count; i++) {
        char *event = g_hash_table_lookup(set->unexplained, ids[i]);
        if (reply_number(pipeline_reply(exist, i)) == 0 &&
            g_ascii_strtoll(event, NULL, 10) > oldest)
            g_hash_table_insert(events, failed_job_receipt_start(ids[i]), event);
    }
    g_autofree const char **starts = (const char **)g_hash_table_get_keys_as_array(events, NULL);
    g_auto(GStrv) unseen = admissions_unseen(set->hospital, set->queue.source, starts, error);
    for (GStrv start = unseen; start && *start; start++) {
        const Taken gap = {
            .lost = 1,
            .receipt = g_strconcat("event ", g_hash_table_lookup(events, *start), NULL),
            .why =
                g_strdup("failed jobs were removed before they could be read, as by removeOnFail"),
        };
        g_array_append_val(set->ready, gap);
    }
    g_hash_table_remove_all(set->unexplained);
    set->step = STEP_END;
    return unseen != NULL;
}

static bool advance(FailedSet *set, GError **error)
{
    g_array_set_size(set->ready, set->handed = 0);
    if (set->wanted->len > 0)
        return fetch_page(set, error);
    if (set->step == STEP_BEGIN)
        return begin_round(set, error);
    return set->step == STEP_LIST ? list_page(set, error) : find_gaps(set, error);
}

static Take take(QueueSource *queue, Taken *taken, GError **error)
{
    FailedSet *set = (FailedSet *)queue;
    const Instant turn_ends = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    while (set->handed == set->ready->len) {
        if (set->step == STEP_END) {
            set->step = STEP_BEGIN;
            queue->drained_at = set->began;
            return TAKE_IDLE;
        }
        if (g_get_monotonic_time() > turn_ends)
            return TAKE_FLUSH;
        if (!advance(set, error))
            return TAKE_FAILED;
    }
    Taken *next = &g_array_index(set->ready, Taken, set->handed++);
    *taken = *next;
    *next = (Taken){0};
    return taken->record ? TAKE_LETTER : TAKE_GAP;
}

static bool depth(QueueSource *queue, int64_t *count, GError **error G_GNUC_UNUSED)
{
    const FailedSet *set = (FailedSet *)queue;
    *count = set->unlisted + set->wanted->len + set->ready->len - set->handed;
    return true;
}

static void free_set(QueueSource *queue)
{
    FailedSet *set = (FailedSet *)queue;
    redis_free(set->redis);
    g_hash_table_unref(set->known);
    g_hash_table_unref(set->once_known);
    g_hash_table_unref(set->unexplained);
    g_array_unref(set->wanted);
    g_array_unref(set->ready);
    g_free(set->events.last);
    g_free(set->listed_to);
    g_free(set->name);
    g_free(set->base);
    g_free(set);
}

QueueSource *bullmq_open_queue(const Reach *reach, const char *name, GError **error)
{
    static const QueueOps ops = {.take = take, .depth = depth, .free = free_set};
    Redis *redis = bullmq_connect(reach->cluster, reach->cancellable, error);
    if (!redis)
        return NULL;
    FailedSet *set = g_new(FailedSet, 1);
    *set = (FailedSet){
        .queue = {.ops = &ops, .rest = REST},
        .events = {.hear = hear_event, .last = g_strdup("0")},
        .hospital = reach->hospital,
        .redis = redis,
        .name = g_strdup(name),
        .base = bullmq_base(reach->cluster, name),
        .known = receipts_new(),
        .once_known = receipts_new(),
        .unexplained = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                             (GDestroyNotify)g_bytes_unref, g_free),
        .wanted = jobs_new(),
        .ready = g_array_new(false, false, sizeof(Taken)),
    };
    g_array_set_clear_func(set->ready, (GDestroyNotify)taken_clear);
    return &set->queue;
}
