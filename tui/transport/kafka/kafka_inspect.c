/* Reading a target topic's offsets and records. */
#include "ward/transport/kafka/kafka_target.h"

enum { POLL_MS = 100 };

/* A scan that hears nothing for this long has lost its broker. */
static const Duration SILENCE = 8 * G_TIME_SPAN_SECOND;

static bool fail_on(KafkaClient *client, const char *verb, const char *topic,
                    rd_kafka_resp_err_t code, GError **error)
{
    g_autofree char *doing = g_strconcat(verb, " ", topic, NULL);
    /* A name that no topic can have. */
    if (code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION)
        code = RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    return kafka_client_fail(client, doing, code, error);
}

/* Of that one topic, which exists. */
static KafkaMetadata *describe(KafkaClient *client, const char *topic, GError **error)
{
    g_autoptr(KafkaMetadata) metadata = kafka_client_metadata(client, topic, error);
    if (!metadata)
        return NULL;
    const rd_kafka_resp_err_t code =
        metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (!code)
        return g_steal_pointer(&metadata);
    fail_on(client, "describe", topic, code, error);
    return NULL;
}

static KafkaPartitions *partitions_of(const rd_kafka_metadata_topic_t *topic, int64_t offset)
{
    KafkaPartitions *partitions = rd_kafka_topic_partition_list_new(topic->partition_cnt);
    for (int32_t i = 0; i < topic->partition_cnt; i++)
        rd_kafka_topic_partition_list_add(partitions, topic->topic, i)->offset = offset;
    return partitions;
}

KafkaPartitions *kafka_inspect_partitions(KafkaClient *client, const char *topic, int64_t offset,
                                          GError **error)
{
    g_autoptr(KafkaMetadata) metadata = describe(client, topic, error);
    return metadata ? partitions_of(metadata->topics, offset) : NULL;
}

static KafkaMetadata *describe_target(Target *target, GError **error)
{
    KafkaClient *client = kafka_link_asker(((KafkaTarget *)target)->link, error);
    return client ? describe(client, target->name, error) : NULL;
}

/* Sets *trouble, unless it is set already, if a lane is out of reach. */
static GArray *look_up(Target *target, KafkaMetadata *metadata, int64_t which, const char **trouble,
                       GError **error)
{
    const KafkaLink *link = ((KafkaTarget *)target)->link;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int32_t));
    kafka_leaders_append(ids, metadata->topics);
    g_autoptr(KafkaPartitions) partitions = partitions_of(metadata->topics, which);
    g_autoptr(GError) failure = NULL;
    if (!kafka_leaders_offsets(link->leaders, metadata, ids, partitions, &failure)) {
        /* The topic exists, so a partition that seems not to is only between leaders. */
        if (error_is(failure, ERROR_NOT_FOUND))
            fail_on(link->asker, "look up the offsets of", target->name,
                    RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, error);
        else
            g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    GArray *positions = positions_new(ids->len, NONE);
    for (guint i = 0; i < ids->len; i++) {
        const rd_kafka_topic_partition_t *answer = &partitions->elems[i];
        if (!answer->err && (which >= 0 || answer->offset >= 0))
            g_array_index(positions, int64_t, i) = MAX(answer->offset, NONE);
        else if (!*trouble)
            *trouble = kafka_leaders_blame(metadata, g_array_index(ids, int32_t, i), answer);
    }
    return positions;
}

static GArray *watermarks(Target *target, int64_t which, GError **error)
{
    g_autoptr(KafkaMetadata) metadata = describe_target(target, error);
    const char *trouble = NULL;
    g_autoptr(GArray) positions =
        metadata ? look_up(target, metadata, which, &trouble, error) : NULL;
    if (!trouble)
        return g_steal_pointer(&positions);
    error_set(error, ERROR_UNAVAILABLE, "%s", trouble);
    return NULL;
}

bool kafka_inspect_extent(Target *target, TargetExtent *extent, GError **error)
{
    g_autoptr(KafkaMetadata) metadata = describe_target(target, error);
    if (metadata)
        extent->starts =
            look_up(target, metadata, RD_KAFKA_OFFSET_BEGINNING, &extent->trouble, error);
    if (extent->starts)
        extent->ends = look_up(target, metadata, RD_KAFKA_OFFSET_END, &extent->trouble, error);
    if (!extent->starts || !extent->ends)
        return false;
    for (guint lane = 0; lane < extent->ends->len; lane++) {
        int64_t *start = &g_array_index(extent->starts, int64_t, lane);
        int64_t *end = &g_array_index(extent->ends, int64_t, lane);
        if (*start == NONE || *end == NONE)
            *start = *end = NONE;
    }
    /* These would go on putting their questions to a frozen broker for a minute. */
    KafkaTarget *topic = (KafkaTarget *)target;
    if (extent->trouble && extent->trouble != topic->trouble) {
        g_clear_pointer(&topic->link->producer, kafka_client_free);
        g_clear_pointer(&topic->link->reader, kafka_client_free);
        g_clear_pointer(&topic->link->admin, kafka_client_free);
    }
    topic->trouble = extent->trouble;
    return true;
}

GArray *kafka_inspect_starts(Target *target, GError **error)
{
    return watermarks(target, RD_KAFKA_OFFSET_BEGINNING, error);
}

GArray *kafka_inspect_ends(Target *target, GError **error)
{
    return watermarks(target, RD_KAFKA_OFFSET_END, error);
}

GArray *kafka_inspect_since(Target *target, Instant time, GError **error)
{
    return watermarks(target, MAX(time, 0) / G_TIME_SPAN_MILLISECOND, error);
}

/* It uses the simple consumer, which needs no group and so no right to one. */
typedef struct {
    KafkaClient *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    GArray *until; /* NONE for a lane that is not being read */
    guint reading;
    ScanVisitor *visitor;
} Scan;

static void stop_lane(Scan *scan, int32_t lane)
{
    if (positions_at(scan->until, lane) == NONE)
        return;
    rd_kafka_consume_stop(scan->topic, lane);
    g_array_index(scan->until, int64_t, lane) = NONE;
    scan->reading--;
}

static bool start_lanes(Scan *scan, const GArray *from, const GArray *to, GError **error)
{
    for (int32_t lane = 0; lane < (int32_t)to->len; lane++) {
        const int64_t first = positions_at(from, lane);
        if (first == NONE || first >= positions_at(to, lane))
            continue;
        if (rd_kafka_consume_start_queue(scan->topic, lane, first, scan->queue) != 0)
            return fail_on(scan->client, "read", rd_kafka_topic_name(scan->topic),
                           rd_kafka_last_error(), error);
        g_array_index(scan->until, int64_t, lane) = positions_at(to, lane);
        scan->reading++;
    }
    return true;
}

static bool take_message(Scan *scan, const rd_kafka_message_t *message, GError **error)
{
    const char *name = rd_kafka_topic_name(scan->topic);
    const int64_t until = positions_at(scan->until, message->partition);
    switch (message->err) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
        break;
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        if (message->offset >= until)
            stop_lane(scan, message->partition);
        return true;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        return error_set(error, ERROR_NOT_FOUND, "%s no longer holds those records", name);
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        return error_set(error, ERROR_FAILED, "%s holds records that cannot be read: %s", name,
                         rd_kafka_err2str(message->err));
    default:
        return fail_on(scan->client, "read", name, message->err, error);
    }
    g_autoptr(Record) record = message->offset < until ? kafka_client_record(message) : NULL;
    if (record)
        scan->visitor->visit(scan->visitor, message->partition, message->offset, record);
    if (message->offset + 1 >= until)
        stop_lane(scan, message->partition);
    return true;
}

static bool read_lanes(Scan *scan, GError **error)
{
    const char *name = rd_kafka_topic_name(scan->topic);
    bool ok = true;
    for (Instant heard = g_get_monotonic_time(); ok && scan->reading > 0;) {
        rd_kafka_message_t *message = rd_kafka_consume_queue(scan->queue, POLL_MS);
        const Instant now = g_get_monotonic_time();
        if (message) {
            heard = now;
            ok = take_message(scan, message, error);
            rd_kafka_message_destroy(message);
        } else if (now - heard > SILENCE) {
            ok = fail_on(scan->client, "read", name, RD_KAFKA_RESP_ERR__TIMED_OUT, error);
        }
        if (ok && g_cancellable_is_cancelled(scan->visitor->cancellable))
            ok = error_set(error, ERROR_CANCELLED, "cancelled");
        if (ok && scan->reading > 0 && scan->visitor->deadline != NONE &&
            now > scan->visitor->deadline)
            ok = error_set(error, ERROR_TIMEOUT, "%s holds too much to read in time", name);
    }
    return ok;
}

bool kafka_inspect_scan(Target *target, const GArray *from, const GArray *to, ScanVisitor *visitor,
                        GError **error)
{
    KafkaClient *client = kafka_link_reader(((KafkaTarget *)target)->link, error);
    if (!client)
        return false;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(kafka_client_handle(client), target->name, NULL);
    if (!topic)
        return fail_on(client, "read", target->name, RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, error);
    g_autoptr(GArray) until = positions_new(to->len, NONE);
    Scan scan = {client, topic, rd_kafka_queue_new(kafka_client_handle(client)), until, 0, visitor};

    /* Asked while the topic is open, the leaders are known before the first fetch. */
    g_autoptr(KafkaPartitions) partitions =
        kafka_inspect_partitions(client, target->name, 0, error);
    const bool ok = partitions && start_lanes(&scan, from, to, error) && read_lanes(&scan, error) &&
                    kafka_client_confirm(client, error);
    for (int32_t lane = 0; lane < (int32_t)until->len; lane++)
        stop_lane(&scan, lane);
    rd_kafka_queue_destroy(scan.queue);
    rd_kafka_topic_destroy(topic);
    return ok;
}
