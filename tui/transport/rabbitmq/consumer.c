/* Reading a dead-letter queue. A quorum queue destroys a message that is given back too often, and
 * a closed connection gives back all that it held. So nothing is ever rejected, and many letters
 * are held at once only after one has been stored, and while they are not near that limit. */
#include "connection.h"
#include "management.h"
#include "message.h"
#include "rabbitmq.h"
#include "ward/core/error.h"
#include "ward/core/letter/dialect_amqp.h"

/* The broker sends the second half of a window while the first is stored. */
enum { WIDE_WINDOW = 2000, CHUNK_LETTERS = WIDE_WINDOW / 2 };

/* Of the 20 that RabbitMQ 4 allows by default. */
enum { MANY_RETURNS = 5 };

enum { MOST_READ_AHEAD = 32 * 1024 * 1024 };

static const Duration LINGER = 20 * G_TIME_SPAN_MILLISECOND;
static const Duration ANSWER_WAIT = 400 * G_TIME_SPAN_MILLISECOND;
static const Duration REST = 500 * G_TIME_SPAN_MILLISECOND;

typedef struct {
    Record *record;
    uint64_t tag;
    bool redelivered;
} Arrival;

typedef struct {
    QueueSource source;
    Connection *connection;
    char *name;
    GError *trouble; /* what keep_alive met */

    guint subscriptions; /* so far; the number of the current one */
    bool wide;
    bool worn; /* the latest letter has been given back many times */

    /* The delivery whose frames are coming in. */
    Arrival coming;
    GBytes *routing_key;
    GByteArray *body;
    uint64_t body_size;

    GQueue arrived; /* of Arrival */
    gsize arrived_bytes;
    guint in_hand;  /* taken, and neither acknowledged nor released */
    guint released; /* these stay unacknowledged for as long as the connection lasts */

    QueueCounts counts;
    int64_t most_consumers; /* with this one; any more are someone else's */
    guint unanswered;       /* questions for the counts */
    Instant asked_at;
    Instant empty_at; /* when the last question was asked, if its answer was an empty queue */
} Consumer;

static void arrival_free(gpointer element)
{
    Arrival *arrival = element;
    record_free(arrival->record);
    g_free(arrival);
}

static char *consumer_tag(const Consumer *consumer)
{
    return g_strdup_printf(CONSUMER_PREFIX "%u", consumer->subscriptions);
}

/* A consumer keeps the window that it began with. */
static bool subscribe(Consumer *consumer, bool wide, GError **error)
{
    consumer->subscriptions++;
    consumer->wide = wide;
    g_autofree char *tag = consumer_tag(consumer);
    amqp_basic_qos_t qos = {.prefetch_count = wide ? WIDE_WINDOW : 1};
    amqp_basic_consume_t consume = {.queue = amqp_cstring_bytes(consumer->name),
                                    .consumer_tag = amqp_cstring_bytes(tag)};
    return connection_say(consumer->connection, AMQP_BASIC_QOS_METHOD, &qos, error) &&
           connection_say(consumer->connection, AMQP_BASIC_CONSUME_METHOD, &consume, error);
}

static bool unsubscribe(Consumer *consumer, GError **error)
{
    g_autofree char *tag = consumer_tag(consumer);
    amqp_basic_cancel_t cancel = {.consumer_tag = amqp_cstring_bytes(tag)};
    return connection_say(consumer->connection, AMQP_BASIC_CANCEL_METHOD, &cancel, error);
}

/* The answer comes behind any deliveries, so it is read in turn and not waited for. */
static bool ask(Consumer *consumer, GError **error)
{
    if (consumer->unanswered)
        return true;
    consumer->unanswered++;
    consumer->asked_at = g_get_monotonic_time();
    amqp_queue_declare_t declare = {.queue = amqp_cstring_bytes(consumer->name), .passive = true};
    return connection_say(consumer->connection, AMQP_QUEUE_DECLARE_METHOD, &declare, error);
}

/* What had left the queue when it was found empty can still be behind that answer, but not behind
 * the next one. */
static void hear_counts(Consumer *consumer, const amqp_queue_declare_ok_t *answer)
{
    consumer->unanswered--;
    consumer->counts = (QueueCounts){answer->message_count, answer->consumer_count};
    if (consumer->empty_at && g_queue_is_empty(&consumer->arrived))
        consumer->source.drained_at = consumer->empty_at;
    const bool empty = answer->message_count == 0 && answer->consumer_count <= 1;
    consumer->empty_at = empty ? consumer->asked_at : 0;
}

static void hear_content(Consumer *consumer, const amqp_frame_t *frame)
{
    if (frame->frame_type == AMQP_FRAME_HEADER) {
        consumer->coming.record = message_to_record(frame->payload.properties.decoded, NULL,
                                                    span_of_bytes(consumer->routing_key));
        consumer->body_size = frame->payload.properties.body_size;
        consumer->body = g_byte_array_new();
    } else {
        g_byte_array_append(consumer->body, frame->payload.body_fragment.bytes,
                            (guint)frame->payload.body_fragment.len);
    }
    if (consumer->body->len < consumer->body_size)
        return;
    consumer->coming.record->value = g_byte_array_free_to_bytes(g_steal_pointer(&consumer->body));
    consumer->arrived_bytes += record_size(consumer->coming.record);
    g_queue_push_tail(&consumer->arrived, g_memdup2(&consumer->coming, sizeof(Arrival)));
    consumer->coming.record = NULL;
}

/* Sets *heard to whether a frame came in time. */
static bool hear(Consumer *consumer, Duration wait, bool *heard, GError **error)
{
    amqp_frame_t frame;
    amqp_maybe_release_buffers(consumer->connection->state);
    if (!connection_read(consumer->connection, wait, &frame, error))
        return false;
    *heard = frame.frame_type != 0;
    if (frame_is(&frame, AMQP_BASIC_DELIVER_METHOD) && !consumer->body) {
        const amqp_basic_deliver_t *deliver = frame.payload.method.decoded;
        consumer->coming = (Arrival){NULL, deliver->delivery_tag, deliver->redelivered};
        g_bytes_unref(consumer->routing_key);
        consumer->routing_key = g_bytes_new(deliver->routing_key.bytes, deliver->routing_key.len);
    } else if (frame.frame_type == (consumer->body ? AMQP_FRAME_BODY : AMQP_FRAME_HEADER)) {
        hear_content(consumer, &frame);
    } else if (frame_is(&frame, AMQP_QUEUE_DECLARE_OK_METHOD)) {
        hear_counts(consumer, frame.payload.method.decoded);
    } else if (frame_is(&frame, AMQP_BASIC_CANCEL_METHOD)) {
        return error_set(
            error, ERROR_UNAVAILABLE,
            "the broker ended the subscription, as it does when %s is deleted or moved",
            consumer->name);
    }
    return true;
}

static bool is_untroubled(Consumer *consumer, GError **error)
{
    if (!consumer->trouble)
        return true;
    g_propagate_error(error, g_error_copy(consumer->trouble));
    return false;
}

/* Until a letter has arrived, or the wait is over, or, if `asking`, the counts have come. */
static bool await(Consumer *consumer, Duration wait, bool asking, GError **error)
{
    if (asking && !ask(consumer, error))
        return false;
    for (bool heard = true;
         heard && g_queue_is_empty(&consumer->arrived) && (!asking || consumer->unanswered);) {
        if (!hear(consumer, wait, &heard, error))
            return false;
    }
    return true;
}

static bool is_worn(const Arrival *arrival)
{
    for (guint i = 0; arrival->redelivered && i < arrival->record->headers->len; i++) {
        const Header *header = record_header(arrival->record, i);
        uint64_t returns = 0;
        if (dialect_amqp_counts_deliveries(header) &&
            fields_parse_count(span_of_bytes(header->value), UINT64_MAX, &returns) &&
            returns >= MANY_RETURNS)
            return true;
    }
    return false;
}

static Take hand_over(Consumer *consumer, Taken *taken)
{
    g_autofree Arrival *arrival = g_queue_pop_head(&consumer->arrived);
    consumer->arrived_bytes -= record_size(arrival->record);
    consumer->in_hand++;
    consumer->worn = is_worn(arrival);
    taken->record = arrival->record;
    taken->tag = (int64_t)arrival->tag;
    taken->receipt = message_receipt(arrival->record);
    taken->repeat = REPEAT_TWIN;
    if (arrival->redelivered)
        taken->repeat = arrival->record->key ? REPEAT_SAME : REPEAT_PERHAPS;
    return TAKE_LETTER;
}

static bool refuse_to_compete(const Consumer *consumer, GError **error)
{
    return error_set(
        error, ERROR_REFUSED,
        "something else consumes %s, as if it were a work queue, so ward takes nothing; "
        "if it does hold dead letters, set compete = yes",
        consumer->name);
}

/* A frozen worker's consumer lingers, and only the API tells it from an application's. */
static bool check_alone(Consumer *consumer, const Reach *reach, GError **error)
{
    const int64_t present = consumer->counts.consumers;
    const bool competes = ini_integer(reach->cluster->section, "compete", false);
    consumer->most_consumers = competes ? INT64_MAX : present + 1;
    if (competes || present == 0)
        return true;
    g_auto(Topology) topology = {0};
    topology_read(reach, &topology, NULL);
    return present <= topology_own_consumers(&topology, consumer->name) ||
           refuse_to_compete(consumer, error);
}

static Take take(QueueSource *queue, Taken *taken, GError **error)
{
    Consumer *consumer = (Consumer *)queue;
    if (!is_untroubled(consumer, error))
        return TAKE_FAILED;
    if (!consumer->in_hand && consumer->counts.consumers > consumer->most_consumers) {
        refuse_to_compete(consumer, error);
        return TAKE_FAILED;
    }
    if (consumer->in_hand >= (consumer->wide ? CHUNK_LETTERS : 1))
        return TAKE_FLUSH;
    if (!await(consumer, consumer->in_hand ? LINGER : 0, false, error))
        return TAKE_FAILED;
    for (int i = 0; i < 2 && !consumer->in_hand && g_queue_is_empty(&consumer->arrived); i++) {
        if (!await(consumer, ANSWER_WAIT, true, error))
            return TAKE_FAILED;
    }
    if (!g_queue_is_empty(&consumer->arrived))
        return hand_over(consumer, taken);
    return consumer->in_hand ? TAKE_FLUSH : TAKE_IDLE;
}

static bool say_stored(Consumer *consumer, const Taken *letters, guint count, GError **error)
{
    /* One acknowledgement covers all earlier ones, so it serves only while none must stay. */
    const bool at_once = consumer->released == 0 && count == consumer->in_hand;
    consumer->in_hand -= count;
    for (guint i = at_once ? count - 1 : 0; i < count; i++) {
        amqp_basic_ack_t ack = {(uint64_t)letters[i].tag, at_once};
        if (!connection_say(consumer->connection, AMQP_BASIC_ACK_METHOD, &ack, error))
            return false;
    }
    return true;
}

static bool acknowledge(QueueSource *queue, const Taken *letters, guint count, GError **error)
{
    Consumer *consumer = (Consumer *)queue;
    const bool widens = !consumer->wide && !consumer->worn;
    return is_untroubled(consumer, error) && (!widens || unsubscribe(consumer, error)) &&
           say_stored(consumer, letters, count, error) &&
           (!widens || subscribe(consumer, true, error));
}

static bool release(QueueSource *queue, const Taken *letters G_GNUC_UNUSED, guint count,
                    GError **error)
{
    Consumer *consumer = (Consumer *)queue;
    consumer->in_hand -= count;
    consumer->released += count;
    /* It fills the narrow window, so those behind it need another. */
    return consumer->wide || count == 0 ||
           (unsubscribe(consumer, error) && subscribe(consumer, !consumer->worn, error));
}

static bool depth(QueueSource *queue, int64_t *letters, GError **error)
{
    Consumer *consumer = (Consumer *)queue;
    *letters = consumer->counts.ready + consumer->arrived.length + consumer->released;
    return is_untroubled(consumer, error) && ask(consumer, error);
}

/* It reads too, since the broker hangs up on one to whom it has long been unable to write. */
static void keep_alive(QueueSource *queue)
{
    Consumer *consumer = (Consumer *)queue;
    const amqp_frame_t beat = {.frame_type = AMQP_FRAME_HEARTBEAT};
    bool goes_on =
        !consumer->trouble &&
        connection_check(consumer->connection, amqp_send_frame(consumer->connection->state, &beat),
                         &consumer->trouble);
    for (bool heard = true; goes_on && heard && consumer->arrived_bytes < MOST_READ_AHEAD;)
        goes_on = hear(consumer, 0, &heard, &consumer->trouble);
}

static void consumer_free(QueueSource *queue)
{
    Consumer *consumer = (Consumer *)queue;
    connection_free(consumer->connection);
    g_free(consumer->name);
    g_clear_error(&consumer->trouble);
    record_free(consumer->coming.record);
    g_bytes_unref(consumer->routing_key);
    g_clear_pointer(&consumer->body, g_byte_array_unref);
    g_queue_clear_full(&consumer->arrived, arrival_free);
    g_free(consumer);
}

QueueSource *rabbitmq_open_queue(const Reach *reach, const char *name, GError **error)
{
    static const QueueOps ops = {.take = take,
                                 .acknowledge = acknowledge,
                                 .release = release,
                                 .depth = depth,
                                 .keep_alive = keep_alive,
                                 .free = consumer_free};
    Consumer *consumer = g_new(Consumer, 1);
    *consumer = (Consumer){.source = {.ops = &ops, .rest = REST},
                           .connection = connection_open(reach->cluster, USE_CONSUMING, error),
                           .name = g_strdup(name)};
    if (consumer->connection &&
        connection_count(consumer->connection, name, &consumer->counts, error) &&
        check_alone(consumer, reach, error) && subscribe(consumer, false, error))
        return &consumer->source;
    consumer_free(&consumer->source);
    return NULL;
}
