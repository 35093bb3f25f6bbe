/* Draining one dead-letter queue. A received message is only hidden for a while, so whatever is not
 * deleted comes back by itself, and its MessageId shows that it is the same. */
#include "sqs_message.h"
#include "sqs_parts.h"
#include "sqs_queue.h"
#include "ward/core/letter/aws.h"

static const Duration LONGEST_VISIBILITY = 12 * G_TIME_SPAN_HOUR;
static const Duration SOURCES_KEPT = G_TIME_SPAN_MINUTE;

/* AWS charges by the request, so the longer a queue has been empty, the less often it is asked. */
static const Duration SHORTEST_REST = 250 * G_TIME_SPAN_MILLISECOND;
static const Duration LONGEST_REST = 20 * G_TIME_SPAN_SECOND;
enum { IDLE_PER_REST = 10 };

/* Times are monotonic. */
typedef struct {
    QueueSource base;
    Reach reach;
    SqsClient *client;
    char *url;
    Duration visibility;

    json_t *received; /* an array, handed out up to `next` */
    size_t next;
    guint width;  /* how many calls the next receive makes */
    bool holding; /* a letter that is not stored yet */
    Instant busy_at;

    SqsFacts facts;
    Instant facts_at;
    char *sole_source;
    Instant sources_at;
} SqsSource;

static bool count(SqsSource *source, GError **error)
{
    const Instant asked = g_get_monotonic_time();
    if (!sqs_queue_facts(source->client, source->url, &source->facts, source->reach.cancellable,
                         error))
        return false;
    source->facts_at = asked;
    return true;
}

static json_t *receive_request(const SqsSource *source, int wait)
{
    return json_pack("{ss si si sI s[s] s[s]}", "QueueUrl", source->url, "MaxNumberOfMessages",
                     SQS_BATCH_MOST, "WaitTimeSeconds", wait, "VisibilityTimeout",
                     (json_int_t)(source->visibility / G_TIME_SPAN_SECOND),
                     "MessageSystemAttributeNames", "All", "MessageAttributeNames", "All");
}

/* Several calls at once only while they come back full, and of small messages. */
static guint next_width(const SqsSource *source)
{
    size_t bytes = 0;
    const size_t messages = json_array_size(source->received);
    for (size_t i = 0; i < messages; i++)
        bytes += json_string_length(json_object_get(json_array_get(source->received, i), "Body"));
    const bool full = messages * 2 >= (size_t)source->width * SQS_BATCH_MOST;
    return full && bytes < (size_t)source->width * SQS_BATCH_BYTES ? SQS_CALLS_AT_ONCE : 1;
}

static bool receive(SqsSource *source, int wait, GError **error)
{
    json_array_clear(source->received);
    source->next = 0;
    g_autoptr(GArray) calls = sqs_calls_new();
    for (guint i = 0; i < source->width; i++)
        g_array_append_vals(calls, &(SqsCall){.request = receive_request(source, wait)}, 1);
    /* A call that is cut short hides its messages all the same. */
    sqs_call_all(source->client, "ReceiveMessage", calls, NONE, source->reach.overdue);
    GError **trouble = NULL;
    for (guint i = 0; i < calls->len; i++) {
        SqsCall *call = &g_array_index(calls, SqsCall, i);
        json_array_extend(source->received, json_object_get(call->answer, "Messages"));
        trouble = call->error ? &call->error : trouble;
    }
    source->width = next_width(source);
    if (!trouble || json_array_size(source->received) || source->holding)
        return true;
    g_propagate_error(error, g_steal_pointer(trouble));
    return false;
}

/* A login that may not ask gets letters without an origin, and the doctor says so. */
static bool find_sole_source(SqsSource *source, GError **error)
{
    const Instant now = g_get_monotonic_time();
    if (source->sources_at && now - source->sources_at < SOURCES_KEPT)
        return true;
    g_autoptr(GError) trouble = NULL;
    g_auto(GStrv) urls =
        sqs_queue_sources(source->client, source->url, source->reach.overdue, &trouble);
    if (!urls && !error_is(trouble, ERROR_REFUSED)) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return false;
    }
    g_free(source->sole_source);
    source->sole_source = urls && urls[0] && !urls[1] ? g_strdup(sqs_queue_name(urls[0])) : NULL;
    source->sources_at = now;
    return true;
}

static Take hand_out(SqsSource *source, Taken *taken, GError **error)
{
    const json_t *message = json_array_get(source->received, source->next);
    const char *id = sqs_text(message, "MessageId");
    const char *handle = sqs_text(message, "ReceiptHandle");
    if (!id || !handle || !sqs_text(message, "Body")) {
        error_set(error, ERROR_UNAVAILABLE, "SQS gave a message without an id, a handle or a body");
        return TAKE_FAILED;
    }
    if (!sqs_text(json_object_get(message, "Attributes"), "DeadLetterQueueSourceArn") &&
        !find_sole_source(source, error))
        return TAKE_FAILED;
    source->next++;
    source->busy_at = g_get_monotonic_time();
    source->holding = true;
    taken->record = sqs_message_read(message, source->sole_source);
    taken->origin = aws_origin(taken->record);
    taken->receipt = g_strdup(id);
    taken->repeat = REPEAT_SAME;
    taken->handle = g_strdup(handle);
    return TAKE_LETTER;
}

static bool has_next(const SqsSource *source)
{
    return source->next < json_array_size(source->received);
}

/* A receive that does not wait asks only some of SQS's servers, so it takes the counts to show that
 * the queue is empty, and that no dead reader has hidden a letter. */
static Take look_closer(SqsSource *source, Taken *taken, GError **error)
{
    if (!count(source, error) || (source->facts.waiting > 0 && !receive(source, 1, error)))
        return TAKE_FAILED;
    if (has_next(source))
        return hand_out(source, taken, error);
    if (source->facts.waiting + source->facts.in_flight == 0)
        source->base.drained_at = MAX(source->facts_at - sqs_client_count_lag(source->client), 0);
    source->base.rest =
        CLAMP((source->facts_at - source->busy_at) / IDLE_PER_REST, SHORTEST_REST, LONGEST_REST);
    return TAKE_IDLE;
}

static Take take(QueueSource *queue, Taken *taken, GError **error)
{
    SqsSource *source = (SqsSource *)queue;
    if (!has_next(source) && !receive(source, 0, error))
        return TAKE_FAILED;
    if (has_next(source))
        return hand_out(source, taken, error);
    /* A FIFO group gives nothing more until those in hand are deleted. */
    return source->holding ? TAKE_FLUSH : look_closer(source, taken, error);
}

static void end_chunk(QueueSource *queue)
{
    ((SqsSource *)queue)->holding = false;
}

/* Adds an entry to the last call, or to a new one. */
static json_t *add_entry(const SqsSource *source, GArray *calls, size_t index, const char *handle)
{
    if (index % SQS_BATCH_MOST == 0)
        g_array_append_vals(
            calls, &(SqsCall){.request = json_pack("{ss s[]}", "QueueUrl", source->url, "Entries")},
            1);
    json_t *entry =
        json_pack("{so ss?}", "Id", json_sprintf("%zu", index), "ReceiptHandle", handle);
    const SqsCall *last = &g_array_index(calls, SqsCall, calls->len - 1);
    json_array_append_new(json_object_get(last->request, "Entries"), entry);
    return entry;
}

/* A handle that has gone stale leaves its message to come again, and be passed over. */
static bool check_deleted(SqsCall *call, GError **error)
{
    if (call->error) {
        g_propagate_error(error, g_steal_pointer(&call->error));
        return false;
    }
    const json_t *failed = json_object_get(call->answer, "Failed");
    for (size_t i = 0; i < json_array_size(failed); i++) {
        const char *code = sqs_text(json_array_get(failed, i), "Code");
        if (g_strcmp0(code, "ReceiptHandleIsInvalid") != 0)
            return error_set(error, ERROR_UNAVAILABLE, "SQS did not delete a stored letter: %s",
                             code ? code : "no reason given");
    }
    return true;
}

static bool acknowledge(QueueSource *queue, const Taken *letters, guint total, GError **error)
{
    SqsSource *source = (SqsSource *)queue;
    source->facts_at = 0;
    g_autoptr(GArray) calls = sqs_calls_new();
    for (guint i = 0; i < total; i++)
        add_entry(source, calls, i, letters[i].handle);
    sqs_call_all(source->client, "DeleteMessageBatch", calls, NONE, source->reach.overdue);
    for (guint i = 0; i < calls->len; i++) {
        if (!check_deleted(&g_array_index(calls, SqsCall, i), error))
            return false;
    }
    return true;
}

static bool depth(QueueSource *queue, int64_t *letters, GError **error)
{
    SqsSource *source = (SqsSource *)queue;
    const bool fresh =
        source->facts_at && g_get_monotonic_time() - source->facts_at < 2 * LONGEST_REST;
    if (!fresh && !count(source, error))
        return false;
    *letters = source->facts.waiting + source->facts.in_flight;
    return true;
}

/* Only spares the next reader a wait. */
static void give_back(SqsSource *source)
{
    g_autoptr(GArray) calls = sqs_calls_new();
    for (size_t i = 0; has_next(source); i++) {
        const json_t *message = json_array_get(source->received, source->next++);
        json_object_set_new(add_entry(source, calls, i, sqs_text(message, "ReceiptHandle")),
                            "VisibilityTimeout", json_integer(0));
    }
    sqs_call_all(source->client, "ChangeMessageVisibilityBatch", calls, NONE,
                 source->reach.overdue);
}

static void close_source(QueueSource *queue)
{
    SqsSource *source = (SqsSource *)queue;
    give_back(source);
    json_decref(source->received);
    sqs_client_free(source->client);
    g_free(source->url);
    g_free(source->sole_source);
    g_free(source);
}

static const QueueOps ops = {
    .take = take,
    .pause = end_chunk,
    .acknowledge = acknowledge,
    .depth = depth,
    .free = close_source,
};

QueueSource *sqs_source_open(const Reach *reach, const char *name, GError **error)
{
    g_autoptr(SqsClient) client = sqs_client_new(reach->cluster);
    char *url = sqs_queue_url(client, name, reach->cancellable, error);
    if (!url)
        return NULL;
    const Duration visibility = ini_integer(reach->cluster->section, "visibility", NONE);
    SqsSource *source = g_new(SqsSource, 1);
    *source = (SqsSource){
        .base = {.ops = &ops, .rest = SHORTEST_REST},
        .reach = *reach,
        .client = g_steal_pointer(&client),
        .url = url,
        .visibility = CLAMP(visibility, G_TIME_SPAN_SECOND, LONGEST_VISIBILITY),
        .received = json_array(),
        .width = 1,
        .busy_at = g_get_monotonic_time(),
    };
    return &source->base;
}
