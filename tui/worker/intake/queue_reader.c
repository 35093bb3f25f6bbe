/* A queue has one lane, which elects its reader and carries its depth, its problem and when it was
 * drained. The position is 0 while the backlog that ward first found is being read, and then 1. */
#include "queue_reader.h"

#include "queue_chunk.h"
#include "ward/core/text.h"
#include "ward/io/log.h"
#include "ward/store/intake/admissions.h"
#include "ward/worker/fault.h"

static const Duration FILL_TIME = G_TIME_SPAN_SECOND;
static const Duration STEP_TIME = 500 * G_TIME_SPAN_MILLISECOND;
static const Duration KEEP_ALIVE_TIME = 500 * G_TIME_SPAN_MILLISECOND;
static const Duration RETRY = G_TIME_SPAN_SECOND;

/* How long --once waits for a queue that offers nothing to say that it is drained. */
static const Duration PATIENCE = 30 * G_TIME_SPAN_SECOND;

static const char *const WHY_LEFT[] = {
    [KEEPING_UNREADABLE] = "ward cannot read it\nhint: move it to another queue",
    [KEEPING_TOO_LARGE] = "larger than the 17 MiB that ward stores\nhint: move it to another queue",
    [KEEPING_FORBIDDEN] = "the rules say store_payload = no, and the broker has the only copy\n"
                          "hint: store that route's payloads, or stop reading this queue",
};

struct QueueReader {
    Job *job;
    const Reach *reach;
    TraitSet traits;
    SourceHome home;
    char *name;

    bool mine;
    Id source; /* NONE for an inbox, until its first report */
    Cursor cursor;
    int64_t backlog; /* what is still to come of the first; NONE until it is measured */

    QueueSource *queue; /* NULL while it is closed */
    GMutex lock;        /* held during each op, which keeps `keeper` out */
    GThread *keeper;
    GCancellable *closing;

    GHashTable *left;   /* a set of the letters that stay on the broker */
    Keeping why_left;   /* of the latest */
    int64_t left_under; /* the version of the rules */

    Duration rest;
    Instant due, stepped_at, offered_at; /* monotonic */
    char *problem;
};

QueueReader *queue_reader_new(Job *job, const Reach *reach, SourceHome home, const char *name)
{
    QueueReader *reader = g_new(QueueReader, 1);
    *reader = (QueueReader){.job = job,
                            .reach = reach,
                            .traits = job_transport(job)->traits,
                            .home = home,
                            .name = g_strdup(name),
                            .mine = SET_HAS(job_transport(job)->traits, TRAIT_INBOX),
                            .source = NONE,
                            .cursor = {.position = NONE, .last_position = NONE},
                            .backlog = NONE,
                            .left = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_mutex_init(&reader->lock);
    return reader;
}

static gpointer keep_alive(gpointer data)
{
    QueueReader *reader = data;
    while (job_wait(reader->closing, KEEP_ALIVE_TIME)) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
        reader->queue->ops->keep_alive(reader->queue);
    }
    return NULL;
}

static bool open_queue(QueueReader *reader, GError **error)
{
    reader->queue = job_transport(reader->job)->open_queue(reader->reach, reader->name, error);
    if (!reader->queue)
        return false;
    reader->queue->source = reader->source;
    reader->offered_at = g_get_monotonic_time();
    if (reader->queue->ops->keep_alive) {
        reader->closing = g_cancellable_new();
        reader->keeper = g_thread_new("keep-alive", keep_alive, reader);
    }
    return true;
}

static void close_queue(QueueReader *reader)
{
    if (reader->keeper) {
        g_cancellable_cancel(reader->closing);
        g_thread_join(g_steal_pointer(&reader->keeper));
        g_clear_object(&reader->closing);
    }
    if (reader->queue)
        reader->queue->ops->free(reader->queue);
    reader->queue = NULL;
    g_hash_table_remove_all(reader->left);
}

void queue_reader_free(QueueReader *reader)
{
    close_queue(reader);
    g_mutex_clear(&reader->lock);
    g_hash_table_unref(reader->left);
    g_free(reader->problem);
    g_free(reader->name);
    g_free(reader);
}

void queue_reader_assign(QueueReader *reader, const CursorRow *lane)
{
    reader->mine = lane != NULL;
    if (!lane) {
        close_queue(reader);
        g_clear_pointer(&reader->problem, g_free);
        return;
    }
    reader->source = lane->source_id;
    reader->cursor.epoch = lane->epoch;
    reader->cursor.position = lane->position;
}

Instant queue_reader_due(const QueueReader *reader)
{
    return reader->mine ? reader->due : INT64_MAX;
}

bool queue_reader_is_open(const QueueReader *reader)
{
    return reader->queue != NULL;
}

const char *queue_reader_problem(const QueueReader *reader)
{
    return reader->problem;
}

/* TAKE_LETTER means that the chunk is full. */
static Take fill(QueueReader *reader, QueueChunk *chunk, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
    QueueSource *queue = reader->queue;
    Instant deadline = INT64_MAX;
    Take took = TAKE_LETTER;
    while (took == TAKE_LETTER && !queue_chunk_is_full(chunk) &&
           g_get_monotonic_time() < deadline) {
        g_auto(Taken) taken = {0};
        took = queue->ops->take(queue, &taken, error);
        if (took == TAKE_LETTER || took == TAKE_GAP) {
            g_array_append_val(took == TAKE_GAP ? chunk->gaps : chunk->letters, taken);
            chunk->bytes += queue_chunk_size_of(&taken);
            taken = (Taken){0};
            took = TAKE_LETTER;
            reader->offered_at = g_get_monotonic_time();
            deadline = MIN(deadline, reader->offered_at + FILL_TIME);
        }
    }
    if (took != TAKE_FAILED && queue->ops->pause)
        queue->ops->pause(queue);
    reader->rest = queue->rest;
    return took;
}

/* A broker may destroy a letter that is given back too often, so only copies are held on to. */
static bool store(QueueReader *reader, QueueChunk *chunk, GError **error)
{
    Job *job = reader->job;
    Hospital *hospital = job_hospital(job);
    if (reader->source == NONE &&
        !intake_add_source(hospital, reader->home, reader->name, &reader->source, error))
        return false;
    const QueuePlace place = {reader->source, reader->name, reader->cursor.position == 0,
                              SET_HAS(reader->traits, TRAIT_ONLY_COPY)};
    g_autoptr(GError) trouble = NULL;
    while (trouble || !queue_chunk_store(chunk, hospital, &place, &trouble)) {
        if (place.only_copy && !job_once(job))
            job_report(job, trouble->message);
        if (!place.only_copy || job_once(job) || !job_sleep(job, RETRY)) {
            g_propagate_error(error, g_steal_pointer(&trouble));
            return false;
        }
        g_clear_error(&trouble);
        hospital_refresh(hospital, &trouble);
    }
    return true;
}

static char *name_of(const Taken *letter)
{
    return letter->receipt ? g_strdup(letter->receipt)
                           : g_strdup_printf("%" G_GINT64_FORMAT, letter->tag);
}

static bool settle(QueueReader *reader, QueueChunk *chunk, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
    QueueSource *queue = reader->queue;
    const Taken *left = (const Taken *)(gpointer)chunk->left->data;
    const Taken *stored = (const Taken *)(gpointer)chunk->letters->data;
    for (guint i = 0; i < chunk->left->len; i++)
        g_hash_table_add(reader->left, name_of(&left[i]));
    if (chunk->left->len > 0) {
        reader->why_left = chunk->why_left;
        reader->left_under = hospital_info(job_hospital(reader->job))->rules_version;
        if (queue->ops->release && !queue->ops->release(queue, left, chunk->left->len, error))
            return false;
    }
    if (reader->backlog != NONE)
        reader->backlog = MAX(0, reader->backlog - chunk->letters->len);
    return chunk->letters->len == 0 || !queue->ops->acknowledge ||
           queue->ops->acknowledge(queue, stored, chunk->letters->len, error);
}

static Take read_chunk(QueueReader *reader, GError **error)
{
    /* Under other rules, what was left may be stored. */
    if (g_hash_table_size(reader->left) > 0 &&
        reader->left_under != hospital_info(job_hospital(reader->job))->rules_version)
        close_queue(reader);
    if (!reader->queue && !open_queue(reader, error))
        return TAKE_FAILED;
    g_auto(QueueChunk) chunk = queue_chunk_begin();
    const Take took = fill(reader, &chunk, error);
    if (took == TAKE_FAILED || chunk.letters->len + chunk.gaps->len == 0)
        return took;
    fault_point("queue-taken");
    if (!store(reader, &chunk, error))
        return TAKE_FAILED;
    fault_point("queue-stored");
    if (!settle(reader, &chunk, error))
        return TAKE_FAILED;
    fault_point("queue-acknowledged");
    return took;
}

static bool measure(QueueReader *reader, int64_t *depth, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reader->lock);
    QueueSource *queue = reader->queue;
    if (!queue->ops->depth)
        return true;
    if (!queue->ops->depth(queue, depth, error))
        return false;
    if (reader->backlog == NONE)
        reader->backlog = *depth;
    if (*depth == 0)
        g_hash_table_remove_all(reader->left);
    return true;
}

static void set_problem(QueueReader *reader, const GError *trouble)
{
    const guint left = g_hash_table_size(reader->left);
    g_autofree char *count = text_plural(left, "letter stays", "letters stay");
    g_free(reader->problem);
    reader->problem =
        trouble ? log_redact(trouble->message)
        : left  ? g_strdup_printf("%s on the broker: %s", count, WHY_LEFT[reader->why_left])
                : NULL;
}

/* A letter that stays on the broker may be a return, so its queue is not drained. */
static bool report(QueueReader *reader, int64_t depth, GError **error)
{
    Hospital *hospital = job_hospital(reader->job);
    const Instant drained = reader->queue ? reader->queue->drained_at : 0;
    const Instant now = hospital_now(hospital);
    reader->stepped_at = g_get_monotonic_time();
    Cursor to = reader->cursor;
    if (drained != 0 || reader->backlog == 0)
        to.position = 1;
    g_autoptr(Chunk) chunk = chunk_new(hospital);
    chunk_add_step(chunk, &(CursorStep){.source = reader->source,
                                        .from_epoch = reader->cursor.epoch,
                                        .from_position = reader->cursor.position,
                                        .to = &to,
                                        .end = to.position + depth,
                                        .drained_at = drained != 0 && !reader->problem
                                                          ? now - (reader->stepped_at - drained)
                                                          : NONE,
                                        .recreated_lanes = NONE,
                                        .problem = reader->problem,
                                        .next_in = reader->rest});
    reader->cursor = to;
    return admissions_commit(hospital, chunk, error);
}

static bool has_ended(const QueueReader *reader, Take took)
{
    return took == TAKE_FAILED ||
           (took == TAKE_IDLE && (reader->queue->drained_at != 0 || reader->problem ||
                                  SET_HAS(reader->traits, TRAIT_INBOX) ||
                                  g_get_monotonic_time() > reader->offered_at + PATIENCE));
}

bool queue_reader_visit(QueueReader *reader, GError **error)
{
    if (g_get_monotonic_time() < queue_reader_due(reader))
        return true;
    const bool once = job_once(reader->job);
    const bool has_lane = !SET_HAS(reader->traits, TRAIT_INBOX);
    g_autoptr(GError) trouble = NULL;
    Take took = read_chunk(reader, &trouble);
    const bool reports = took == TAKE_FAILED || (took == TAKE_IDLE && (once || reader->rest > 0)) ||
                         g_get_monotonic_time() >= reader->stepped_at + STEP_TIME;
    int64_t depth = 0;
    if (took == TAKE_FAILED || (reports && !measure(reader, &depth, &trouble))) {
        took = TAKE_FAILED;
        close_queue(reader);
    }
    if (trouble && (!has_lane || error_is(trouble, ERROR_CANCELLED))) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    set_problem(reader, trouble);

    const Duration wait = took == TAKE_FAILED ? MAX(reader->rest, RETRY)
                          : took == TAKE_IDLE ? reader->rest
                                              : 0;
    reader->due = once && has_ended(reader, took) ? INT64_MAX : g_get_monotonic_time() + wait;
    return !has_lane || !reports || report(reader, depth, error);
}
